"""Leases and ticks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from .._arguments import Duration, native_duration
from .._asyncio import wait
from .._base import BaseLease, BaseTick
from .._errors import Error
from .._failure import failure_text
from .._scope import running_tick

if TYPE_CHECKING:
    from typing_extensions import Self


class Lease(BaseLease):
    """A hold on keys, renewed in the background. Release it, or use it in `async with`.

    One that is only garbage-collected warns, and is left to expire.
    """

    async def wait_lost(self, timeout: Duration | None = None) -> bool:
        """Return true once it is not held, or false after `timeout`."""
        return await wait(self._native.wait_lost(native_duration(timeout)))

    async def wait_stopping(self, timeout: Duration | None = None) -> bool:
        """Return true once the work should wind up, or false after `timeout`."""
        return await wait(self._native.wait_stopping(native_duration(timeout)))

    async def wait_cancelled(self, timeout: Duration | None = None) -> bool:
        """Return true once the work must end, or false after `timeout`."""
        return await wait(self._native.wait_cancelled(native_duration(timeout)))

    async def renew(self, ttl: Duration | None = None) -> None:
        """Renew it now, with a new TTL if one is given, or raise `LeaseLostError`."""
        await wait(self._native.renew(native_duration(ttl)))

    async def save_checkpoint(self, checkpoint: bytes) -> None:
        """Save up to 64 KiB for the next holder, or raise `LeaseLostError`."""
        await wait(self._save_checkpoint(checkpoint))

    async def clear_checkpoint(self) -> None:
        """Delete the checkpoint, which otherwise stays in the store for good."""
        await wait(self._native.clear_checkpoint())

    async def release(self) -> bool:
        """Free the keys, and tell whether it was still held. For a tick this is a success."""
        self._note_end(None)
        return await wait(self._mark_released(self._native.release()))

    def __bool__(self) -> Literal[True]:
        return True

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, _type: object, failure: BaseException | None, _traceback: object
    ) -> None:
        error = None if failure is None else failure_text(failure)
        try:
            await wait(self._mark_released(self._native.finish(error)))
        except Error:
            if failure is None:
                raise


class Tick(Lease, BaseTick):
    """The lease on one run of a job. In `async with`, it records an exception as a failure."""

    async def finish(self, error: BaseException | str | None = None) -> bool:
        """Record a success or the error, free the key, and tell whether it was still held."""
        text = failure_text(error) if isinstance(error, BaseException) else error
        self._note_end(error)
        return await wait(self._mark_released(self._native.finish(text)))

    async def abandon(self) -> bool:
        """Record that the result is unknown, free the key, and tell whether it was still held."""
        self._note_end("the tick was abandoned")
        return await wait(self._mark_released(self._native.abandon()))

    async def __aenter__(self) -> Self:
        self._enter_scope()
        return self

    async def __aexit__(
        self, _type: object, failure: BaseException | None, _traceback: object
    ) -> None:
        self._exit_scope(failure)
        await super().__aexit__(_type, failure, _traceback)


def current_tick() -> Tick:
    """Give the tick of the work or the block that calls this, or raise `InvalidArgumentError`."""
    return Tick(running_tick())
