"""A loop in the background."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from .. import _decode, _native
from .._base import Handle
from .._errors import Error
from .._work import log_end, log_failure, loop_error
from ._wait import wait
from ._work import cancel_and_wait, run_work

if TYPE_CHECKING:
    from typing_extensions import Self

Work = Callable[[_native.Lease], Awaitable[object]]


class Running(Handle):
    """A loop on the event loop. It goes on until `stop`, the end of an `async with`, or `close`."""

    def __init__(
        self, task: _native.Task[_native.Lease], work_by_tag: dict[int, Work], name: str
    ) -> None:
        self._name = name
        self._task = task
        self._work_by_tag = work_by_tag
        self._error: Error | None = None
        self._is_stopping = False
        self._is_in_foreground = False
        self._runs: set[asyncio.Task[None]] = set()
        self._loop_task = asyncio.create_task(self._loop(), name="ticklease-loop")
        # Also for a task that is cancelled before its first step.
        self._loop_task.add_done_callback(self._on_loop_end)

    async def stop(self) -> None:
        """Start nothing new, give running work its grace, cancel it, and wait for its end.

        Raises:
            TimeoutError: The work was cancelled and has not ended. Its lease is left to expire.
        """
        self._is_stopping = True
        await wait(self._task.stop())
        await asyncio.wait([self._loop_task])

    async def wait(self) -> None:
        """Wait until the loop is stopped, or its client is closed.

        Raises:
            Error: Something else has ended the loop.
        """
        await asyncio.wait([self._loop_task])
        if self._error is not None:
            raise self._error

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def _wait_in_foreground(self) -> None:
        """Wait, and pass a cancellation on to the loop."""
        self._is_in_foreground = True
        # `wait` raises it, as one of ticklease's errors.
        with contextlib.suppress(Exception):
            await self._loop_task
        await self.wait()

    def _on_loop_end(self, loop_task: asyncio.Task[None]) -> None:
        self._task.stop()
        if not loop_task.cancelled():
            cause = loop_task.exception()
        elif self._is_stopping or self._is_in_foreground:
            cause = None
        else:
            cause = asyncio.CancelledError()
        if cause is not None:
            self._error = loop_error(cause)
            log_end(self._name, self._error)

    async def _loop(self) -> None:
        try:
            while await self._start_next():
                pass
        except asyncio.CancelledError:
            stopped = self._task.stop()
            await cancel_and_wait(self._runs)
            with contextlib.suppress(Error):
                await wait(stopped)
            raise

    async def _start_next(self) -> bool:
        lease = await wait(self._task.next())
        if isinstance(lease, _native.Notice):
            if lease.kind != "tag_done":
                return False
            self._work_by_tag.pop(_decode.one(int, lease.json), None)
            return True
        work = self._work_by_tag[lease.tag()]
        run = asyncio.create_task(self._run_and_log(lease, work))
        self._runs.add(run)
        run.add_done_callback(self._runs.discard)
        return True

    async def _run_and_log(self, lease: _native.Lease, work: Work) -> None:
        working = await run_work(lease, work)
        if not working.cancelled() and (failure := working.exception()) is not None:
            log_failure(lease, failure)
