"""A loop in the background."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from .. import _native
from .._errors import Error
from .._work import log_end, log_failure, loop_error
from ._bridge import wait
from ._work import cancel_and_wait, perform

if TYPE_CHECKING:
    from typing_extensions import Self


class Running:
    """A loop on the event loop. It goes on until `stop`, the end of an `async with`, or `close`."""

    def __init__(
        self,
        task: _native.Task[_native.Lease],
        work: Callable[[_native.Lease], Awaitable[object]],
        name: str = "a loop",
    ) -> None:
        self._name = name
        self._task = task
        self._work = work
        self._error: Error | None = None
        self._is_stopping = False
        self._is_run = False
        self._performing: set[asyncio.Task[None]] = set()
        self._pulling = asyncio.create_task(self._pull(), name="ticklease-loop")
        # Also for a task that is cancelled before its first step.
        self._pulling.add_done_callback(self._end)

    async def stop(self) -> None:
        """Start nothing new, give running work its grace, cancel it, and wait for its end.

        Raises:
            TimeoutError: The work was cancelled and has not ended. Its lease is left to expire.
        """
        self._is_stopping = True
        await wait(self._task.stop())
        await asyncio.wait([self._pulling])

    async def wait(self) -> None:
        """Wait until the loop is stopped, or its client is closed.

        Raises:
            Error: Something else has ended the loop.
        """
        await asyncio.wait([self._pulling])
        if self._error is not None:
            raise self._error

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def _run(self) -> None:
        """Wait, and pass a cancellation on to the loop."""
        self._is_run = True
        # `wait` raises it, as one of ticklease's errors.
        with contextlib.suppress(Exception):
            await self._pulling
        await self.wait()

    def _end(self, pulling: asyncio.Task[None]) -> None:
        self._task.stop()
        if not pulling.cancelled():
            cause = pulling.exception()
        else:
            cause = None if self._is_stopping or self._is_run else asyncio.CancelledError()
        if cause is not None:
            self._error = loop_error(cause)
            log_end(self._name, self._error)

    async def _pull(self) -> None:
        try:
            while await self._start_next():
                pass
        except asyncio.CancelledError:
            stopped = self._task.stop()
            await cancel_and_wait(self._performing)
            with contextlib.suppress(Error):
                await wait(stopped)
            raise

    async def _start_next(self) -> bool:
        lease = await wait(self._task.next())
        if isinstance(lease, _native.Notice):
            return False
        performing = asyncio.create_task(self._perform(lease))
        self._performing.add(performing)
        performing.add_done_callback(self._performing.discard)
        return True

    async def _perform(self, lease: _native.Lease) -> None:
        working = await perform(lease, self._work)
        if not working.cancelled() and (failure := working.exception()) is not None:
            log_failure(lease, failure)
