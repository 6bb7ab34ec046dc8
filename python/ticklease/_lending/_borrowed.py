"""One connection of the service's, from the call of its function until it is given back."""

from __future__ import annotations

import contextlib
import inspect
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from .. import _process
from .._errors import describe
from . import _driver
from ._sockets import Socket, open_inodes

SHARED = (
    "the function hands out one shared connection; it must give a new one, or one from a pool, "
    "each time that it is called"
)
_IN_TRANSACTION = (
    "the function gave a connection that is inside a transaction, which is not ticklease's to end; "
    "give one with no transaction open"
)
_INHERITED = "dropped a connection that the parent process opened; open the pool after the fork"

# Every client's, by the id of the driver's connection.
_borrowed: dict[int, Borrowed] = {}
# Those that are somebody else's. If they were collected, their pools would roll them back.
_left_alone: list[Borrowed] = []
# The sockets that this process had when it was forked.
_inherited: set[int] = set()


class RefusedError(Exception):
    """The function gave something that cannot be used."""


def borrow(function: Callable[[], object]) -> Borrowed:
    """Get a connection that this process opened."""
    while (borrowed := Borrowed(function)).socket and borrowed.socket.inode in _inherited:
        borrowed.socket.disown()
        borrowed.give_back(is_broken=True)
        _process.write_unless_exiting(lambda: _process.logger.warning(_INHERITED))
    return borrowed


def after_fork() -> None:
    _inherited.update(open_inodes())
    while _borrowed:
        borrowed = _borrowed.popitem()[1]
        borrowed.is_shared = True
        borrowed._must_restore = False
        _left_alone.append(borrowed)
        if borrowed.socket:
            borrowed.socket.disown()


class Borrowed:
    """Only the thread that made it may use it, as Django and sqlite3 insist."""

    def __init__(self, function: Callable[[], object]) -> None:
        self.is_shared = False
        self._must_restore = False
        # Whether it has no pool, so that giving it back ends its session.
        self._is_plain = False
        self._invalidate: Callable[[], object] | None = None
        with contextlib.ExitStack() as returns:
            self.connection = self._take(function, returns)
            self._returns = returns.pop_all()
        self.socket = Socket.of(self.connection)
        self._has_open_work = _driver.is_in_transaction(self.connection)
        holder = _borrowed.setdefault(id(self.connection), self)
        if holder is not self:
            holder.is_shared = self.is_shared = True

    def prepare(self) -> None:
        """Switch autocommit on, unless that would disturb somebody else."""
        if self.is_shared:
            raise RefusedError(SHARED)
        if self._has_open_work:
            raise RefusedError(_IN_TRANSACTION)
        # The library checks the effect, so a driver with no such attribute is left to that.
        if not getattr(self.connection, "autocommit", True):
            self.connection.autocommit = True
            self._must_restore = True

    def restore(self) -> None:
        if self._must_restore:
            self.connection.autocommit = False
            self._must_restore = False

    def give_back(self, *, is_broken: bool) -> None:
        # First, as the pool may lend it again at once.
        if _borrowed.get(id(self.connection)) is self:
            del _borrowed[id(self.connection)]
        if self.is_shared:
            _left_alone.append(self)
            with _logging_failure():
                self.restore()
        elif self._has_open_work:
            # A pool must have it back, and a context manager commits unless it hears of a failure.
            if not self._is_plain:
                with _logging_failure():
                    self._returns.__exit__(RefusedError, RefusedError(_IN_TRANSACTION), None)
        else:
            if is_broken:
                with _logging_failure():
                    self._discard()
            with _logging_failure():
                self._returns.close()

    def _discard(self) -> None:
        _driver.disconnect(self.connection)
        if self._invalidate is not None:
            self._invalidate()
            # SQLAlchemy may draw on a psycopg_pool, whose closed connections do not return.
            if put_back := _put_back(None, self.connection):
                put_back(self.connection)

    def _take(self, function: Callable[[], object], returns: contextlib.ExitStack) -> Any:
        """Give the driver's own connection, and add to `returns` what gives it back."""
        given: Any = function()
        is_managed = not _driver.is_connection(given) and hasattr(given, "__enter__")
        if is_managed:
            given = returns.enter_context(given)
        if not _driver.is_connection(given):
            if inspect.iscoroutine(given):
                given.close()
            raise RefusedError(
                f"the function gave {type(given).__name__}; it must give a DB-API connection of a "
                "blocking driver, or a context manager that yields one"
            )
        if hasattr(given, "ensure_connection"):
            return _take_djangos(given, returns)
        if hasattr(given, "dbapi_connection"):
            return self._take_sqlalchemys(given, None if is_managed else returns)
        if not is_managed:
            if put_back := _put_back(function, given):
                returns.callback(put_back, given)
            else:
                self._is_plain = True
                returns.callback(given.close)
        return given

    def _take_sqlalchemys(self, proxy: Any, returns: contextlib.ExitStack | None) -> Any:
        self._invalidate = proxy.invalidate
        if returns is not None:
            returns.callback(proxy.close)
        # It would take the connection back at an exit, also a child's, while that is still in use.
        if isinstance(finalizer := getattr(proxy, "_finalizer", None), weakref.finalize):
            finalizer.atexit = False
        return proxy.dbapi_connection


def _take_djangos(wrapper: Any, returns: contextlib.ExitStack) -> Any:
    try:
        wrapper.validate_thread_sharing()
    except Exception as failure:
        raise RefusedError(SHARED) from failure
    # Django closes connections only when a request ends, and this thread serves none.
    returns.callback(wrapper.close)
    wrapper.ensure_connection()
    return wrapper.connection


def _put_back(function: object, connection: object) -> Any:
    """Find the `putconn` of one of psycopg's pools, where `close` would lose a place for good."""
    is_getconn = getattr(function, "__name__", None) == "getconn"
    pool = getattr(function, "__self__", None) if is_getconn else getattr(connection, "_pool", None)
    return getattr(pool, "putconn", None)


@contextlib.contextmanager
def _logging_failure() -> Iterator[None]:
    try:
        yield
    except Exception as failure:
        text = describe(failure)
        _process.write_unless_exiting(
            lambda: _process.logger.debug("giving a connection back raised %s", text)
        )
