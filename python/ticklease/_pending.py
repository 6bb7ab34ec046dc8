"""The results of many native calls, which reach an event loop through one descriptor."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from . import _native


class PendingCalls:
    def __init__(self) -> None:
        self._queue = _native.Queue()
        self._tags = itertools.count()
        self._wakers: dict[int, Callable[[], object]] = {}
        # Results are kept here and not with the waiters, which a traceback can keep alive: a grant
        # that nobody takes is released by dropping the only reference to it.
        self._results: dict[int, object] = {}

    def fileno(self) -> int:
        """Give the descriptor that is readable when there is something to deliver."""
        return self._queue.fileno()

    def has_waiters(self) -> bool:
        return bool(self._wakers)

    @contextlib.contextmanager
    def submit(
        self, call: _native.Call[Any], wake: Callable[[], object]
    ) -> Iterator[Callable[[], object]]:
        """Start the call, and give a function that has its result once `wake` has been called."""
        tag = next(self._tags)
        self._wakers[tag] = wake
        try:
            call.submit(self._queue, tag)
            yield lambda: self._results[tag]
        finally:
            call.cancel()
            del self._wakers[tag]
            self._results.pop(tag, None)

    def deliver(self) -> None:
        while event := self._queue.pop():
            self._wake_with(*event)

    def fail(self, error: Callable[[], BaseException]) -> None:
        """End every wait with an error of its own."""
        for tag in list(self._wakers):
            self._wake_with(tag, error())

    def close(self) -> None:
        """Drop the results that are still to come, even if a traceback keeps this."""
        del self._queue

    def _wake_with(self, tag: int, result: object) -> None:
        if (wake := self._wakers.get(tag)) is not None:
            self._results[tag] = result
            wake()
