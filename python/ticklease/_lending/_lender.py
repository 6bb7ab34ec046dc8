"""Lends a client the connections of a function, until a close, a collection or the exit."""

from __future__ import annotations

import atexit
import os
import time
import weakref
from collections.abc import Callable

from .. import _native, _process
from .._errors import ClosedError, InvalidArgumentError
from .._threads import wait_until
from .._work import is_async
from . import _borrowed, _driver
from ._loans import Loans

# For the watchdog to notice that a statement's time is up, and for its thread to end.
_SLACK_SECONDS = 1.0
_EXIT_SECONDS = 1.0

# Those that are not stopped. A `WeakSet` cannot be read while another thread adds to it.
_lenders: set[weakref.ref[Lender]] = set()


class Lender:
    """Its threads do not keep it alive, so it is collected with the last object of its client."""

    def __init__(self, function: Callable[[], object]) -> None:
        self._pool = _native.new_pool()
        _check(function)
        self._function = function
        self._start()
        _lenders.add(weakref.ref(self, _lenders.discard))

    def connect(self, options: dict[str, float | str]) -> _native.Call[_native.Client]:
        return self._pool.connect(options)

    def stop(self) -> Callable[[], bool]:
        """Lend no more. Give a function that tells when there is no more to wait for."""
        _lenders.discard(weakref.ref(self))
        self._pool.close()
        loans = self._loans
        deadline = time.monotonic() + loans.timeout + _SLACK_SECONDS
        return lambda: loans.pid != os.getpid() or loans.has_ended() or time.monotonic() > deadline

    def _start(self) -> None:
        this = weakref.ref(self)

        def get_function() -> Callable[[], object]:
            if (lender := this()) is None:
                raise ClosedError("the client was garbage-collected")
            return lender._function

        self._loans = Loans(self._pool, get_function)

    def __del__(self) -> None:
        self._pool.close()


def _check(function: object) -> None:
    # A connection of sqlite3 can be called.
    if not callable(function) or (
        _driver.is_connection(function) and not isinstance(function, type)
    ):
        raise TypeError(
            f"connection cannot be given as {type(function).__name__}; give a function that "
            "returns a connection each time that it is called"
        )
    if is_async(function):
        raise InvalidArgumentError(
            "connection is async; it is called on a thread, so give one of a blocking driver"
        )


def _open_lenders() -> list[Lender]:
    return [lender for reference in _lenders.copy() if (lender := reference())]


def _start_in_child() -> None:
    for lender in _open_lenders():
        if lender._loans.pid != os.getpid():
            lender._start()


def _after_fork() -> None:
    if _lenders:
        _borrowed.after_fork()
        # Not at once: the child may be about to exec, to close its descriptors or to patch.
        _process.before_next_call(_start_in_child)


def _at_exit() -> None:
    """Release the leases, and let the drivers finish before the interpreter stops their threads."""
    lenders = _open_lenders()
    here = [lender._loans for lender in lenders if lender._loans.pid == os.getpid()]
    if not here:
        return
    if _process.has_green_threads():
        # On this thread it would block the greenlets that run its statements.
        here[0].watchdog.run(_native.close_all)
    else:
        _native.close_all()
    for lender in lenders:
        lender.stop()
    deadline = time.monotonic() + _EXIT_SECONDS
    wait_until(lambda: time.monotonic() > deadline or not any(map(Loans.has_connections, here)))


# After the hook of `_process`, so that it runs before that one.
atexit.register(_at_exit)
os.register_at_fork(after_in_child=_after_fork)
