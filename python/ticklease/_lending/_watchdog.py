"""Cuts a connection whose server is silent. DB-API has no timeout, and a cancel needs an answer."""

from __future__ import annotations

import _thread
import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from .._threads import wait_until
from ._sockets import Socket

_POLL_SECONDS = 0.25


def _unpatched(name: str) -> Any:
    monkey = sys.modules.get("gevent.monkey")
    return getattr(_thread, name) if monkey is None else monkey.get_original("_thread", name)


class Watchdog:
    """A real thread even under gevent, where a driver that blocks stops every greenlet."""

    def __init__(self) -> None:
        self.is_running = True
        self._is_needed = True
        self._deadlines: dict[Socket, float] = {}
        self._errands: list[Callable[[], object]] = []
        self._alarm = _unpatched("allocate_lock")()
        _unpatched("start_new_thread")(self._run, ())

    @contextlib.contextmanager
    def limit(self, socket: Socket | None, seconds: float) -> Iterator[None]:
        """Cut the socket if the block lasts longer, and then raise `TimeoutError`."""
        if socket is None:
            yield
            return
        self._deadlines[socket] = time.monotonic() + seconds
        try:
            yield
        finally:
            # Only one thread gets the entry, so a connection that goes back is never cut.
            if self._deadlines.pop(socket, None) is None:
                raise TimeoutError(f"the server was silent for {seconds:g} s")

    def run(self, errand: Callable[[], object]) -> None:
        """Call a function on this thread, as an interpreter that is exiting starts no other."""
        self._errands.append(errand)
        self._wake()
        wait_until(lambda: not (self._errands and self.is_running))

    def stop(self) -> None:
        self._is_needed = False
        self._wake()

    def _wake(self) -> None:
        with contextlib.suppress(RuntimeError):
            self._alarm.release()

    def _run(self) -> None:
        try:
            while self._is_needed:
                self._alarm.acquire(timeout=_POLL_SECONDS)
                while self._errands:
                    self._errands[0]()
                    del self._errands[0]
                for socket, deadline in self._deadlines.copy().items():
                    if deadline <= time.monotonic() and self._deadlines.pop(socket, 0.0):
                        socket.cut()
        finally:
            self.is_running = False
