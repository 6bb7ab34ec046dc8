"""Forks, exits and gevent, and the manual's programs."""

from pathlib import Path

import pytest

from sources import SOURCES
from support import code_blocks

PROGRAM = Path(__file__).with_name("lifetimes.py")
UNDER_GEVENT = [("psycopg", "gevent"), ("sqlalchemy_psycopg2", "gevent"), ("django", "gevent")]
# A psycopg_pool has threads, so it cannot serve a child.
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
