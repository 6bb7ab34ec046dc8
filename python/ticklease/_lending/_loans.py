"""One client's threads in one process: one that takes each loan, and one to serve each."""

from __future__ import annotations

import contextlib
import contextvars
import os
import threading
import time
from collections.abc import Callable

from .. import _native, _process
from .._errors import Error
from .._threads import wait
from . import _driver
from ._borrowed import SHARED, Borrowed, RefusedError, borrow
from ._watchdog import Watchdog

_MAX_COMPARE_SECONDS = 1.0
_RETRY_SECONDS = 0.02


class Loans:
    """The threads end once the pool is closed."""

    def __init__(
        self, pool: _native.Pool, get_function: Callable[[], Callable[[], object]]
    ) -> None:
        self.pid = os.getpid()
        # That of the latest loan.
        self.timeout = 0.0
        self._pool = pool
        self._get_function = get_function
        self._threads: set[threading.Thread] = set()
        # The calls of the function that are under way, and until when each is wanted.
        self._asking: dict[object, float] = {}
        self._held: set[Borrowed] = set()
        self._has_compared = False
        self._is_shared = False
        self._is_closed = False
        self.watchdog = Watchdog()
        try:
            self._dispatcher = _start("ticklease-pool", self._dispatch)
        except BaseException:
            self.watchdog.stop()
            raise

    def has_connections(self) -> bool:
        return bool(self._held)

    def has_ended(self) -> bool:
        """Tell whether all that is left is stuck in the function, which nothing can interrupt."""
        if wanted_until := self._asking.copy().values():
            return not self._held and max(wanted_until) <= time.monotonic()
        return not (self._dispatcher.is_alive() or self.watchdog.is_running)

    def _dispatch(self) -> None:
        try:
            # A greenlet is also there in a forked child, which has threads of its own for this.
            with contextlib.suppress(Error):
                while os.getpid() == self.pid:
                    self._hand_out(wait(self._pool.next()))
        finally:
            if os.getpid() == self.pid:
                self._is_closed = True
                self._pool.close()
                while self._threads:
                    self._threads.pop().join()
                self.watchdog.stop()

    def _hand_out(self, loan: _native.Loan) -> None:
        self.timeout = loan.timeout()
        self._threads -= {thread for thread in self._threads.copy() if not thread.is_alive()}
        if self._try_start(lambda: self._serve(loan)) is None:
            self._serve(loan)

    def _try_start(self, function: Callable[[], object]) -> threading.Thread | None:
        try:
            thread = _start("ticklease-loan", function)
        except RuntimeError:
            # An interpreter that is exiting starts no thread, and has leases to release.
            return None
        self._threads.add(thread)
        return thread

    def _serve(self, loan: _native.Loan) -> None:
        try:
            borrowed = self._await_connection()
        except BaseException as failure:
            _fail(loan, failure)
            return
        is_broken = True
        try:
            self._compare_once()
            with self._limit(borrowed):
                borrowed.prepare()
            while wait(loan.next()):
                self._run(loan, borrowed)
            if not loan.is_broken():
                with self._limit(borrowed):
                    borrowed.restore()
                is_broken = _driver.is_in_transaction(borrowed.connection)
        except BaseException as failure:
            _fail(loan, failure)
        finally:
            self._give_back(borrowed, is_broken)

    def _run(self, loan: _native.Loan, borrowed: Borrowed) -> None:
        try:
            with self._limit(borrowed):
                value = _driver.run(borrowed.connection, loan.statement(), loan.wants_value())
        except TimeoutError:
            # The connection is cut, even if its answer has just come.
            raise
        except Exception as failure:
            _fail(loan, failure)
        else:
            loan.answer(value)

    def _limit(self, borrowed: Borrowed) -> contextlib.AbstractContextManager[None]:
        return self.watchdog.limit(None if borrowed.is_shared else borrowed.socket, self.timeout)

    def _await_connection(self) -> Borrowed:
        """Wait even for a pool that does not, as the previous call's may be on its way back."""
        deadline = time.monotonic() + self.timeout
        while True:
            try:
                return self._borrow()
            except Exception as failure:
                is_wanted = not self._is_closed and time.monotonic() < deadline
                if not (is_wanted and _driver.is_exhausted(failure)):
                    raise
            time.sleep(_RETRY_SECONDS)

    def _borrow(self) -> Borrowed:
        if self._is_shared:
            raise RefusedError(SHARED)
        call = object()
        self._asking[call] = time.monotonic() + self.timeout
        try:
            borrowed = borrow(self._get_function())
            self._held.add(borrowed)
            return borrowed
        finally:
            del self._asking[call]

    def _give_back(self, borrowed: Borrowed, is_broken: bool) -> None:
        self._is_shared |= borrowed.is_shared
        try:
            borrowed.give_back(is_broken=is_broken)
        finally:
            self._held.discard(borrowed)

    def _compare_once(self) -> None:
        """Borrow a second connection beside the first, before that is changed or closed.

        A function that shares one returns it at once. A full pool does not, so the wait is short.
        """

        def borrow_another() -> None:
            with contextlib.suppress(Exception):
                self._give_back(self._borrow(), is_broken=False)

        if not self._has_compared:
            self._has_compared = True
            if thread := self._try_start(borrow_another):
                thread.join(min(self.timeout / 10, _MAX_COMPARE_SECONDS))


def _start(name: str, function: Callable[[], object]) -> threading.Thread:
    # With no context variables, in which a framework may keep the caller's connection.
    thread = _process.daemon_thread(name, lambda: contextvars.Context().run(function))
    thread.start()
    return thread


def _fail(loan: _native.Loan, failure: BaseException) -> None:
    if isinstance(failure, RefusedError):
        loan.fail(None, str(failure))
    else:
        loan.fail(*_driver.explain(failure))
