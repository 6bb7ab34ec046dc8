"""The options of `connect`, and what it refuses with no server at hand."""

import contextlib
import socket
import sqlite3

import pytest

import ticklease
import ticklease.aio
from support import MAX_WAIT


@pytest.fixture
def dead_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"postgres://app@127.0.0.1:{reserved.getsockname()[1]}/app"


def test_it_takes_exactly_one_of_a_url_and_a_function():
    with pytest.raises(TypeError, match="needs a URL"):
        ticklease.connect()
    with pytest.raises(ticklease.InvalidArgumentError, match="not both"):
        ticklease.connect("memory://", connection=print)


@pytest.mark.parametrize("as_given", [str, lambda path: path], ids=["text", "path"])
def test_a_password_and_its_file_are_refused_together(dead_url, tmp_path, as_given):
    with pytest.raises(ticklease.InvalidArgumentError, match="not both") as raised:
        ticklease.connect(dead_url, password="hunter2", password_file=as_given(tmp_path / "file"))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("option", ["user", "password", "password_file"])
def test_credentials_are_refused_with_a_function(option):
    with pytest.raises(ticklease.InvalidArgumentError, match="logs in by itself"):
        ticklease.connect(connection=print, **{option: "x"})


def test_a_schema_is_refused_with_a_url(dead_url):
    with pytest.raises(ticklease.InvalidArgumentError, match=r"\?schema="):
        ticklease.connect(dead_url, schema="jobs")


async def test_a_lazy_client_fails_at_its_first_call_and_not_before(dead_url):
    with pytest.raises(ticklease.UnavailableError):
        await ticklease.aio.connect(dead_url)
    async with ticklease.aio.connect(dead_url, lazy=True) as client:
        with pytest.raises(ticklease.UnavailableError):
            await client.holders()


def test_a_connection_of_sqlite3_is_refused_and_closed(tmp_path):
    closed = []

    class Connection(sqlite3.Connection):
        def close(self):
            super().close()
            closed.append(self)

    def function():
        opened.append(connection := sqlite3.connect(tmp_path / "db", factory=Connection))
        return connection

    opened = []
    with pytest.raises(ticklease.UnsupportedError, match=r"PostgreSQL.*by its URL"):
        ticklease.connect(connection=function, timeout=MAX_WAIT)
    assert opened
    assert set(closed) == set(opened)


def test_a_connection_in_place_of_a_function_is_refused():
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        for given in (connection, "dbname=app"):
            with pytest.raises(TypeError, match="give a function"):
                ticklease.connect(connection=given)


def test_a_function_that_gives_no_blocking_connection_is_refused():
    async def later():
        pass

    with pytest.raises(ticklease.InvalidArgumentError, match="blocking driver"):
        ticklease.connect(connection=later)
    for function, name in [(lambda: later(), "coroutine"), (contextlib.nullcontext, "NoneType")]:
        with pytest.raises(ticklease.UnavailableError, match=f"gave {name}; it must give a DB-API"):
            ticklease.connect(connection=function, timeout=MAX_WAIT)
