"""The client."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import _decode, _native
from .._arguments import Duration, Keys, count, flag, key_list, page_size, setting, settings
from .._base_client import BaseClient
from .._reports import ClientInfo, Finding, Holder, JobStatus, Metrics, Skip
from ._bridge import wait as _wait
from ._election import Election
from ._job import Job
from ._lease import Lease
from ._ledger import Ledger
from ._scheduler import Scheduler

if TYPE_CHECKING:
    from typing_extensions import Self


class Client(BaseClient[Job, Election, Ledger]):
    """A namespace of a store. Tasks may share it, and a forked child connects again by itself."""

    async def try_acquire(
        self,
        keys: Keys,
        *,
        ttl: Duration | None = None,
        label: str | None = None,
        auto_renew: bool | None = None,
        max_hold: Duration | None = None,
    ) -> Lease | Skip:
        """Take all the keys or none, without waiting. The options are those of `acquire`."""
        options = settings(ttl=ttl, label=label, auto_renew=auto_renew, max_hold=max_hold)
        result = await _wait(self._native.try_acquire(key_list(keys), options))
        if isinstance(result, _native.Notice):
            return _decode.one(Skip, result.json)
        return Lease(result, is_ours=True)

    async def acquire(
        self,
        keys: Keys,
        *,
        wait: Duration | None = None,
        ttl: Duration | None = None,
        label: str | None = None,
        auto_renew: bool | None = None,
        max_hold: Duration | None = None,
    ) -> Lease:
        """Wait until all the keys are free, and take them.

        Args:
            keys: 1 to 64 keys.
            wait: How long until `BusyError`. `None` waits for ever.
            ttl: How long the keys stay held after the last renewal. The default is 30 s.
            label: Shown with the holder.
            auto_renew: If false, you call `Lease.renew`.
            max_hold: When renewal stops, so that hung work loses its lease.
        """
        options = settings(
            wait=wait, ttl=ttl, label=label, auto_renew=auto_renew, max_hold=max_hold
        )
        return Lease(await _wait(self._native.acquire(key_list(keys), options)), is_ours=True)

    async def renew(self, token: str, ttl: Duration | None = None) -> None:
        """Renew a detached lease, or raise `LeaseLostError`."""
        await _wait(self._native.renew(token, setting(ttl)))

    async def release(self, token: str) -> bool:
        """Release a detached lease, and tell whether it was still held."""
        return await _wait(self._native.release(token))

    async def revoke(self, key: str, *, force: bool = False) -> Holder | None:
        """Forbid the renewal of the lease on a key, and give its holder, if it has one.

        With `force` the key is freed at once, before its holder knows. Only the fence then tells
        that holder from the next.
        """
        return _decode.optional(Holder, await _wait(self._native.revoke(key, flag(force))))

    async def holders(
        self, prefix: str = "", *, after: str | None = None, limit: int | None = None
    ) -> list[Holder]:
        """List the held keys in order: all of them, or `limit` of those past `after`."""
        return _decode.page(
            Holder, await _wait(self._native.holders(prefix, after, page_size(limit)))
        )

    async def jobs(
        self, prefix: str = "", *, after: str | None = None, limit: int | None = None
    ) -> list[JobStatus]:
        """List the store's jobs by name: all of them, or `limit` of those past `after`."""
        return _decode.page(
            JobStatus, await _wait(self._native.jobs(prefix, after, page_size(limit)))
        )

    async def job_status(self, name: str) -> JobStatus | None:
        """Read a job's status, if the store knows the name."""
        return _decode.optional(JobStatus, await _wait(self._native.job_status(name)))

    async def pause(self, name: str) -> None:
        """Keep every replica from starting a tick of a job."""
        await _wait(self._native.pause(name))

    async def resume(self, name: str) -> None:
        """End a job's pause."""
        await _wait(self._native.resume(name))

    async def forget(self, name: str) -> None:
        """Clear a job's last claim, so that the current tick can be granted again."""
        await _wait(self._native.forget(name))

    async def delete_job(self, name: str) -> None:
        """Delete all that is stored of a job."""
        await _wait(self._native.delete_job(name))

    async def scheduler(self, concurrency: int) -> Scheduler:
        """Start a scheduler with no jobs, which runs at most `concurrency` ticks at once."""
        return Scheduler(await _wait(self._native.scheduler(count("concurrency", concurrency))))

    async def info(self) -> ClientInfo:
        """Give the store, the namespace and the owner."""
        return _decode.one(ClientInfo, await _wait(self._native.info()))

    async def metrics(self) -> Metrics:
        """Give the counts since it connected in this process."""
        return _decode.part(Metrics, await _wait(self._native.info()), "metrics")

    async def doctor(self) -> list[Finding]:
        """Check that the store is set up to keep the guarantees."""
        return _decode.many(Finding, await _wait(self._native.doctor()))

    async def close(self) -> None:
        """Stop its loops, with their grace, and release its leases. A second call does nothing."""
        await _wait(self._native.close())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _job(self, name: str, native: _native.Job) -> Job:
        return Job(name, native, self._native)

    def _election(self, name: str, native: _native.Election) -> Election:
        return Election(name, native)

    def _ledger(self, name: str, native: _native.Ledger) -> Ledger:
        return Ledger(name, native)
