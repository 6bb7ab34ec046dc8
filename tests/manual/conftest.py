"""The manual's tests need `ticklease` and `psql` on the PATH, and a Postgres server."""

import os
import uuid

import pytest
from hosts import Hosts


@pytest.fixture
def hosts(tmp_path):
    url = os.environ.get("TICKLEASE_TEST_URL", "")
    assert url.startswith("postgres"), "TICKLEASE_TEST_URL must be a Postgres URL"
    hosts = Hosts(tmp_path, url, f"manual_{uuid.uuid4().hex}")
    yield hosts
    hosts.close()
