"""Runs the work that native tasks hand out, on threads."""

from __future__ import annotations

import contextlib
import contextvars
import inspect
from collections.abc import Callable
from typing import TypeVar

from .. import _decode, _native, _process
from .._errors import Error, InvalidArgumentError
from .._failure import failure_text
from .._reports import Skip
from .._scope import TickScope
from .._work import Runs, is_async, require_work
from ._wait import wait

T = TypeVar("T")

_NOT_BLOCKING = "the work is async, and this call would not await it; use ticklease.aio"


def check_work(work: object) -> None:
    require_work(work)
    if is_async(work):
        raise InvalidArgumentError(_NOT_BLOCKING)


def run_work(lease: _native.Lease, work: Callable[[_native.Lease], T]) -> T:
    """Call the work, and tell its task how it ended."""
    lease.receive()
    error = None
    try:
        with TickScope(lease):
            value = work(lease)
            if inspect.iscoroutine(value):
                value.close()
                raise InvalidArgumentError(_NOT_BLOCKING)
        return value
    except BaseException as failure:
        error = failure_text(failure)
        raise
    finally:
        # For a task's work, `finish` has done everything by the time it returns its call.
        lease.finish(error)


def run_each(
    start: _native.Call[_native.Task[_native.Lease]], work: Callable[[_native.Lease], T]
) -> Runs[T] | Skip:
    """Run the work for each tick that a try hands out, until the try ends or the work fails."""
    task = wait(start)
    try:
        lease = wait(task.next())
        if isinstance(lease, _native.Notice):
            return _decode.one(Skip, lease.json)
        count = 0
        while not isinstance(lease, _native.Notice):
            try:
                value = run_work(lease, work)
            except BaseException:
                # The failure is recorded before the caller hears of it, and no other hides it.
                task.stop()
                with contextlib.suppress(Error):
                    wait(task.next())
                raise
            count += 1
            lease = wait(task.next())
        return Runs(count, value)
    finally:
        # Ctrl-C can come before the first wait has begun, and its traceback keeps the task.
        task.stop()


def spawn(name: str, function: Callable[..., object], *args: object) -> None:
    """Call the function on a daemon thread, with a copy of the caller's context variables."""
    run = contextvars.copy_context().run
    _process.daemon_thread(name, lambda: run(function, *args)).start()
