"""The fixture `ticklease_clock`. pytest loads this module by itself once ticklease is installed."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import quote

import pytest

from ._arguments import Duration
from ._blocking._client import Client, connect

__all__ = ["Clock", "ticklease_clock"]

_DEFAULT_START = "2027-01-01T00:00:00Z"


class Clock:
    """A store in memory, whose time stands still until the test moves it."""

    def __init__(self, start: datetime | str, clients: contextlib.ExitStack) -> None:
        now = start.isoformat() if isinstance(start, datetime) else str(start)
        self._url = f"memory://pytest-{uuid.uuid4().hex}?now={quote(now, safe=':')}"
        self._clients = clients
        self._client = self.connect()

    @property
    def url(self) -> str:
        """The store's URL, for the code under test. Every client of it shares this time."""
        return self._url

    def connect(self, **options: Any) -> Client:
        """Give a new client of the store, which is closed after the test."""
        return self._clients.enter_context(connect(self._url, **options))

    def now(self) -> datetime:
        """Give the store's time."""
        return self._client.job("clock", cron="-").status().store_time

    def advance(self, by: Duration) -> None:
        """Move the time, and return once the work of every client's loops has ended."""
        self._client.advance(by)


def pytest_configure(config: pytest.Config) -> None:
    """Declare the mark, for `--strict-markers`."""
    config.addinivalue_line("markers", "ticklease_clock(start): the time at which the clock starts")


def _start(start: datetime | str = _DEFAULT_START) -> datetime | str:
    return start


@pytest.fixture
def ticklease_clock(request: pytest.FixtureRequest) -> Iterator[Clock]:
    """Give the test a `Clock` of its own, at midnight on 1 January 2027 in UTC.

    To start at another time, mark the test: `@pytest.mark.ticklease_clock("2027-03-27T12:00:00Z")`.
    """
    mark = request.node.get_closest_marker("ticklease_clock")
    with contextlib.ExitStack() as clients:
        yield Clock(_start(*mark.args, **mark.kwargs) if mark else _start(), clients)
