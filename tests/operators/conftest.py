"""These tests need `ticklease` and `redis-server` on the PATH, and the browser's `chromium`."""

import uuid

import pytest
from cluster import Cluster, Redis


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as redis:
        yield redis


@pytest.fixture
def cluster(tmp_path, shared_redis):
    with Cluster(tmp_path, shared_redis, f"ops_{uuid.uuid4().hex}") as cluster:
        yield cluster


@pytest.fixture
def alone(tmp_path):
    """A cluster whose store no other test uses, so that it can be stopped."""
    with Redis(tmp_path) as redis, Cluster(tmp_path, redis, "alone") as cluster:
        yield cluster
