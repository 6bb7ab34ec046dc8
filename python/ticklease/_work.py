"""The checks and the logging of work, whether it runs on a thread or as an asyncio task."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from typing import Generic, TypeVar

from . import _native, _process
from ._errors import (
    CancelledError,
    Error,
    InternalError,
    InvalidArgumentError,
    TimeoutError,
    describe,
)

# The tag of every lease that does not come from a scheduler.
UNTAGGED = 0

T = TypeVar("T")


@dataclass(frozen=True)
class Runs(Generic[T]):
    """How often a try has run its work, and what the work returned the last time."""

    count: int
    last_value: T


def is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
        type(function).__call__
    )


def require_work(work: object) -> None:
    """Refuse before a tick is spent on it."""
    if not callable(work):
        raise InvalidArgumentError(f"the work must be a function, not {type(work).__name__}")
    if inspect.isgeneratorfunction(work) or inspect.isasyncgenfunction(work):
        raise InvalidArgumentError(
            "the work is a generator, whose body would not run; wrap it in a function"
        )


def log_failure(lease: _native.Lease, failure: BaseException) -> None:
    """Log the traceback of background work, which has no caller to raise it in."""
    key = lease.key()
    extra = {"ticklease_job" if lease.tick() else "ticklease_election": key}
    _process.write_unless_exiting(
        lambda: _process.logger.error("the work for %r raised", key, exc_info=failure, extra=extra)
    )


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
        _process.write_unless_exiting(
            lambda: _process.logger.error("%s runs no more: %s", name, error, exc_info=trace)
        )
