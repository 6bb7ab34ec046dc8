"""These tests need a Postgres server in TICKLEASE_TEST_URL, whose user may create roles."""

import contextlib
import os
import urllib.parse
import uuid

import psycopg
import pytest

from service import Service, lending_threads
from sources import POOLS, SOURCES
from support import until


@pytest.fixture(scope="session")
def url():
    """A database of their own."""
    server = os.environ.get("TICKLEASE_TEST_URL", "")
    assert server.startswith("postgres"), "TICKLEASE_TEST_URL must be a Postgres URL"
    name = f"python_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"create database {name}")
    return urllib.parse.urlsplit(server)._replace(path=name).geturl()


@pytest.fixture(scope="session")
def admin(url):
    with psycopg.connect(url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def service(url, namespace, admin):
    with contextlib.ExitStack() as cleanup:
        yield Service(url, namespace, admin, cleanup)
    until(lambda: lending_threads() == 0)


@pytest.fixture(params=SOURCES)
def kind(request):
    return request.param


@pytest.fixture
def source(service, kind):
    return service.source(kind)


@pytest.fixture(params=POOLS)
def pool(service, request):
    return service.source(request.param)
