"""These tests need Postgres in TICKLEASE_TEST_URL, and a Redis to empty in TICKLEASE_TEST_REDIS."""

import contextlib
import os
import urllib.parse
import uuid

import psycopg
import pytest
import redis

from deployment import Deployment


@pytest.fixture
def url():
    """A database of the test's own."""
    server = os.environ.get("TICKLEASE_TEST_URL", "")
    assert server.startswith("postgres"), "TICKLEASE_TEST_URL must be a Postgres URL"
    name = f"frameworks_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"create database {name}")
    return urllib.parse.urlsplit(server)._replace(path=name).geturl()


@pytest.fixture
def redis_url():
    url = os.environ.get("TICKLEASE_TEST_REDIS", "")
    assert url.startswith("redis"), "TICKLEASE_TEST_REDIS must be a Redis URL"
    with redis.Redis.from_url(url) as server:
        server.flushdb()
    return url


@pytest.fixture
def deploy(url, tmp_path):
    """Give a deployment of an example's job, on Postgres or on another store."""
    with contextlib.ExitStack() as cleanup:
        yield lambda job, table, store=url: Deployment(job, table, url, store, tmp_path, cleanup)
