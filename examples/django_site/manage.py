"""A Django site that counts its visits, and reports them once a minute across its replicas.

It finds Postgres through `PGHOST`, `PGUSER`, `PGDATABASE` and the like. In this folder:

    python manage.py migrate
    gunicorn --config python:ticklease.django.gunicorn --workers 2 shop.wsgi

With `python manage.py runserver`, run the jobs beside it with `python manage.py ticklease run`.
"""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")
    execute_from_command_line()
