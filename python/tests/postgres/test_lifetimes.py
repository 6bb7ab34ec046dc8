"""Forks, exits and gevent, and the manual's programs."""

import signal
from pathlib import Path

import pytest

from sources import SOURCES, django_database
from support import assert_each_once, code_blocks, until

PROGRAM = Path(__file__).with_name("lifetimes.py")
RECIPES = {block.split()[1]: block for block in code_blocks("docs/recipes/python.md")}
UNDER_GEVENT = [("psycopg", "gevent"), ("sqlalchemy_psycopg2", "gevent"), ("django", "gevent")]
# A psycopg_pool has threads, so it cannot serve a child. Django's recipe opens one there.
FORKABLE = ["psycopg", "psycopg2_pool", "sqlalchemy", "django"]


@pytest.mark.parametrize(
    ("kind", "runner"),
    [*((kind, "threads") for kind in SOURCES), *UNDER_GEVENT, ("psycopg_pool", "gevent")],
)
def test_an_exit_releases_the_leases_and_starts_no_thread(service, start, other, kind, runner):
    process = start(PROGRAM, "exit", kind, service.dsn(), runner)
    assert process.succeed() == ["held 4", "released True"]
    assert other.holders() == []
    assert "Traceback" not in process.errors


@pytest.mark.parametrize(
    ("kind", "runner"), [*((kind, "threads") for kind in FORKABLE), *UNDER_GEVENT]
)
def test_a_child_serves_its_own_loans_and_leaves_the_parents_connections(
    service, start, kind, runner
):
    process = start(PROGRAM, "fork", kind, service.dsn(), runner)
    assert process.succeed() == ["child ran True", "child ran False", "held parent", "errors 0"]
    assert "Traceback" not in process.errors
    assert ("open the pool after the fork" in process.errors) == ("pool" in kind or "alch" in kind)


def test_the_manuals_example_runs_a_tick(service, start, url):
    (block,) = (block for block in code_blocks("docs/python.md") if "connection=" in block)
    code = block.replace("://app@db/app", url[url.index("://") :])
    (line,) = start("-c", code.replace("billing", service.namespace)).succeed()
    assert line.startswith("cleaning up for")


@pytest.mark.parametrize("pool", [False, True], ids=["plain", "pool"])
def test_djangos_recipe_runs_each_tick_once_in_preloaded_gunicorn_workers(
    service, start, other, admin, tmp_path, pool
):
    admin.execute("create table if not exists django_session (expire_date timestamptz)")
    databases = {"default": django_database(service.dsn(), pool=pool)}
    files = {
        "jobs.py": RECIPES["jobs.py"].replace("billing", service.namespace).replace("=60", "=0.25"),
        "gunicorn.conf.py": RECIPES["gunicorn.conf.py"].replace("app", "jobs"),
        "site_of_jobs.py": f"""if True:
            import django.conf, django.core.wsgi
            django.conf.settings.configure(DATABASES={databases!r})
            application = django.core.wsgi.get_wsgi_application()
            import jobs
        """,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    flags = "--preload --workers 2 --bind unix:web.sock --no-control-socket site_of_jobs"
    master = start("-m", "gunicorn", *flags.split())
    # More than the pools hold, so a run that kept its connection would stop them.
    master.await_lines("cleaning up for", 8)
    master.signal(signal.SIGTERM)
    master.succeed()
    assert_each_once(master.lines("cleaning up for"))
    assert "Traceback" not in master.errors
    assert "parent process" not in master.errors
    assert other.holders() == []
    until(lambda: service.sessions() == [])
