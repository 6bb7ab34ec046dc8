"""Jobs for Django: add `"ticklease.django"` to `INSTALLED_APPS`, and write a `jobs.py`."""

# gunicorn's master imports this before a gevent worker patches `threading`. If `django.db` were
# loaded by then, all greenlets would share one connection. So functions import Django themselves.

from ._client import get_client
from ._jobs import get_job, job
from ._running import start, stop

__all__ = ["get_client", "get_job", "job", "start", "stop"]
