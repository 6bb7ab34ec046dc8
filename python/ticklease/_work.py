"""Waits for native calls, and runs the work that native tasks hand out, on threads."""

from __future__ import annotations

import contextlib
import contextvars
import inspect
from collections.abc import Callable
from typing import TypeVar

from . import _decode, _green, _native, _process
from ._base import CURRENT_TICK
from ._errors import (
    CancelledError,
    Error,
    InternalError,
    InvalidArgumentError,
    TimeoutError,
    describe,
)
from ._reports import Ran, Skip

T = TypeVar("T")

_NOT_BLOCKING = "the work is async, and this call would not await it; use ticklease.aio"


def wait(call: _native.Call[T]) -> T:
    _process.prepare()
    if _green.is_patched():
        return _green.wait(call)
    try:
        # Signal handlers run between two waits.
        while (result := call.wait()) is ...:
            pass
    except BaseException:
        # The traceback keeps the call, which would go on and be granted.
        call.cancel()
        raise
    return result


def is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
        type(function).__call__
    )


def require_callable(work: object) -> None:
    """Refuse before a tick is spent on it."""
    if not callable(work):
        raise InvalidArgumentError(f"the work must be a function, not {type(work).__name__}")


def require_blocking(work: object) -> None:
    require_callable(work)
    if is_async(work):
        raise InvalidArgumentError(_NOT_BLOCKING)


def log_failure(lease: _native.Lease, failure: BaseException) -> None:
    """Log the traceback of background work, which has no caller to raise it in."""
    key = lease.keys()[0]
    _process.report(lambda: _process.logger.error("the work for %r raised", key, exc_info=failure))


def loop_error(cause: BaseException) -> Error:
    """Give what a loop's `wait` raises if `cause` has ended the loop."""
    if isinstance(cause, Error):
        return cause
    # A kill or a cancellation was meant for the loop, and must not pass for the waiter's own.
    kind = InternalError if isinstance(cause, Exception) else CancelledError
    error = kind(f"the loop was ended by {describe(cause):.200}")
    error.__cause__ = cause
    return error


def log_end(name: str, error: Error) -> None:
    """Log the end of a loop that was not asked to stop, as nobody may be waiting for it."""
    # The library has logged a stop that timed out.
    if not isinstance(error, TimeoutError):
        trace = error if isinstance(error, InternalError) else None
        _process.report(
            lambda: _process.logger.error("%s runs no more: %s", name, error, exc_info=trace)
        )


def perform(lease: _native.Lease, work: Callable[[_native.Lease], T]) -> T:
    """Call the work, and tell its task how it ended."""
    lease.receive()
    token = CURRENT_TICK.set(lease) if lease.tick() else None
    error = None
    try:
        value = work(lease)
        if inspect.iscoroutine(value):
            value.close()
            raise InvalidArgumentError(_NOT_BLOCKING)
        return value
    except BaseException as failure:
        error = describe(failure)
        raise
    finally:
        # For a task's work, `finish` has done everything by the time it returns its call.
        lease.finish(error)
        if token:
            CURRENT_TICK.reset(token)


def try_run(
    start: _native.Call[_native.Task[_native.Lease]], work: Callable[[_native.Lease], T]
) -> Ran[T] | Skip:
    task = wait(start)
    try:
        lease = wait(task.next())
        if isinstance(lease, _native.Notice):
            return _decode.one(Skip, lease.json)
        try:
            value = perform(lease, work)
        except BaseException:
            # The failure is recorded before the caller hears of it, and no other hides it.
            with contextlib.suppress(Error):
                wait(task.next())
            raise
        wait(task.next())
        return Ran(value)
    finally:
        # Ctrl-C can come before the first wait has begun, and its traceback keeps the task.
        task.stop()


def spawn(name: str, function: Callable[..., object], *args: object) -> None:
    """Call the function on a daemon thread, with a copy of the caller's context variables."""
    run = contextvars.copy_context().run
    _process.daemon_thread(name, lambda: run(function, *args)).start()
