"""Runs the work that native tasks hand out, as asyncio tasks."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
from collections.abc import Awaitable, Callable, Collection
from typing import Any, TypeVar

from .. import _decode, _native
from .._errors import CancelledError, Error, InvalidArgumentError
from .._failure import failure_text
from .._reports import Skip
from .._scope import TickScope
from .._work import Runs
from ._wait import wait

T = TypeVar("T")


async def cancel_and_wait(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancel the tasks and wait for their end. A cancellation of the wait is passed on to them."""
    cancellation = None
    while pending := [task for task in tasks if not task.done()]:
        for task in pending:
            task.cancel()
        try:
            await asyncio.wait(pending)
        except asyncio.CancelledError as cancelled:
            cancellation = cancelled
    if cancellation is not None:
        raise cancellation


async def run_work(
    lease: _native.Lease, work: Callable[[_native.Lease], Awaitable[T]]
) -> asyncio.Task[T]:
    """Run the work until it ends or is cancelled, tell its task how, and return it, done."""
    lease.receive()
    working = asyncio.create_task(_call(lease, work), name=f"ticklease-{lease.key()}")
    watching = asyncio.create_task(wait(lease.wait_cancelled(None)))
    try:
        await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
    finally:
        watching.cancel()
        try:
            await cancel_and_wait([working])
        finally:
            # For a task's work, `finish` has done everything by the time it returns its call.
            # The library cannot see that the caller's task was cancelled.
            is_handed_over = working.cancelled() and lease.is_handing_over()
            lease.finish(None if is_handed_over else _failure(working))
    return working


async def _call(lease: _native.Lease, work: Callable[[_native.Lease], Awaitable[T]]) -> T:
    with TickScope(lease):
        awaitable = work(lease)
        if not inspect.isawaitable(awaitable):
            raise InvalidArgumentError("the work is not async; wrap it in asyncio.to_thread")
        return await awaitable


def _failure(working: asyncio.Task[Any]) -> str | None:
    if working.cancelled() or not working.done():
        return "the work was cancelled"
    failure = working.exception()
    return None if failure is None else failure_text(failure)


async def run_each(
    start: _native.Call[_native.Task[_native.Lease]], work: Callable[[_native.Lease], Awaitable[T]]
) -> Runs[T] | Skip:
    """Run the work for each tick that a try hands out, until the try ends or the work fails."""
    task = await wait(start)
    # Cancelling a wait for work stops the task.
    lease = await wait(task.next())
    if isinstance(lease, _native.Notice):
        return _decode.one(Skip, lease.json)
    count = 0
    while not isinstance(lease, _native.Notice):
        try:
            working = await run_work(lease, work)
            if not working.cancelled():
                working.result()
        except (Exception, asyncio.CancelledError):
            # The failure is recorded before the caller hears of it, and no other hides it. The
            # stop is for work that has outlived the caller's cancellation and succeeded.
            task.stop()
            with contextlib.suppress(Error):
                await wait(task.next())
            raise
        if working.cancelled():
            task.stop()
            # If ticklease cancelled the work, this raises the reason.
            await wait(task.next())
            # As when the work ends its own tick and goes on. The caller itself was not cancelled.
            raise CancelledError("the work was cancelled before it had finished")
        count += 1
        lease = await wait(task.next())
    return Runs(count, working.result())
