"""Renewal waits for no other work."""

import pytest

from support import PROGRAMS

pytestmark = pytest.mark.store


def test_a_lease_outlives_a_long_sweep_in_memory(start, url):
    start(PROGRAMS / "renewed_beside_sweep.py", url=url).succeed()
