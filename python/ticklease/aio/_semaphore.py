"""Semaphores."""

from __future__ import annotations

from .. import _decode, _native
from .._arguments import Duration, options_in
from .._asyncio import wait as _wait
from .._base import Handle
from .._reports import SemaphoreStatus, Skip
from ._entering import async_context_method
from ._lease import Lease


class Semaphore(Handle):
    """Permits that all replicas share, granted in order of arrival. `Client.semaphore` makes it."""

    def __init__(self, name: str, permits: int, native: _native.Semaphore) -> None:
        self._name = name
        self._permits = int(permits)
        self._native = native

    @property
    def name(self) -> str:
        """The semaphore's name, which is the key of its leases."""
        return self._name

    @property
    def permits(self) -> int:
        """The count that it was made with."""
        return self._permits

    async def try_acquire(
        self,
        *,
        take: int | None = None,
        ttl: Duration | None = None,
        label: str | None = None,
        auto_renew: bool | None = None,
        max_hold: Duration | None = None,
    ) -> Lease | Skip:
        """Take permits if they are free and nobody waits. The options are those of `acquire`."""
        options = options_in(locals(), "self")
        result = await _wait(self._native.try_acquire(options))
        if isinstance(result, _native.Notice):
            return _decode.one(Skip, result.json)
        return self._adopt(Lease(result, must_release=True))

    @async_context_method  # aio only
    async def acquire(
        self,
        *,
        take: int | None = None,
        wait: Duration | None = None,
        ttl: Duration | None = None,
        label: str | None = None,
        auto_renew: bool | None = None,
        max_hold: Duration | None = None,
    ) -> Lease:
        """Wait for permits behind those who came earlier, and take them.

        Args:
            take: How many permits. The default is 1.
            wait: How long until `BusyError`. `None` waits for ever.
            ttl: How long a dead process keeps its permits, or its place. The default is 30 s.
            label: Shown in the semaphore's status.
            auto_renew: If false, you call `Lease.renew`.
            max_hold: How long after the grant renewal stops, so that hung work loses its permits.
        """
        options = options_in(locals(), "self")
        lease = await _wait(self._native.acquire(options))
        return self._adopt(Lease(lease, must_release=True))

    async def status(self) -> SemaphoreStatus:
        """Read who holds the permits, and who waits."""
        return _decode.one(SemaphoreStatus, await _wait(self._native.status()))
