"""The parts of a client that never wait, which the blocking and asyncio APIs share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from . import _native
from ._arguments import Duration, settings

JobT = TypeVar("JobT")
ElectionT = TypeVar("ElectionT")
LedgerT = TypeVar("LedgerT")


class BaseClient(ABC, Generic[JobT, ElectionT, LedgerT]):
    def __init__(self, native: _native.Client) -> None:
        self._native = native

    def job(
        self,
        name: str,
        *,
        every: Duration | None = None,
        cron: str | None = None,
        tz: str | None = None,
        offset: Duration | None = None,
        spread: bool | None = None,
        early: Duration | None = None,
        late: Duration | None = None,
        attempts: int | None = None,
        run_on_start: bool | None = None,
        grace: Duration | None = None,
        ttl: Duration | None = None,
        max_hold: Duration | None = None,
        label: str | None = None,
    ) -> JobT:
        """Describe a job, with either `every` or `cron`. This makes no store call.

        Args:
            name: The job's key.
            every: The period. Ticks are aligned to the Unix epoch.
            cron: 5 fields, 6 with seconds first, or `@daily` and the like.
            tz: The IANA zone of `cron`. The default is UTC.
            offset: Shifts the ticks of `every`.
            spread: Derives the offset from the name.
            early: How near the coming tick must be for a try to wait for it.
            late: How long after its time a tick can be claimed.
            attempts: How often one tick may be granted. The default is 1.
            run_on_start: Whether the loop of a new job takes the current tick.
            grace: How long a stop lets the work go on. The default is 10 s.
            ttl: How long a dead replica keeps the job. The default is 30 s.
            max_hold: When renewal stops, so that a hung run loses its lease.
            label: Shown with the holder.
        """
        options = settings(
            every=every,
            cron=cron,
            tz=tz,
            offset=offset,
            spread=spread,
            early=early,
            late=late,
            attempts=attempts,
            run_on_start=run_on_start,
            grace=grace,
            ttl=ttl,
            max_hold=max_hold,
            label=label,
        )
        return self._job(name, self._native.job(name, options))

    def election(
        self,
        name: str,
        *,
        ttl: Duration | None = None,
        label: str | None = None,
        grace: Duration | None = None,
    ) -> ElectionT:
        """Describe an election. The client is an observer until it calls `start` or `run`.

        Args:
            name: The key that the leader holds.
            ttl: How long a dead leader stays leader. The default is 30 s.
            label: What `members` shows of this candidate, such as its address.
            grace: How long a stop lets the leader's work go on. The default is 10 s.
        """
        options = settings(ttl=ttl, label=label, grace=grace)
        return self._election(name, self._native.election(name, options))

    def ledger(
        self, name: str, *, retention: Duration | None = None, ttl: Duration | None = None
    ) -> LedgerT:
        """Describe a ledger of records about targets. This makes no store call.

        Args:
            name: The ledger's name.
            retention: How long a down target's tombstones are kept. The default is 24 h.
            ttl: How long this process's pins outlive it. The default is 30 s.
        """
        options = settings(retention=retention, ttl=ttl)
        return self._ledger(name, self._native.ledger(name, options))

    @abstractmethod
    def _job(self, name: str, native: _native.Job) -> JobT: ...

    @abstractmethod
    def _election(self, name: str, native: _native.Election) -> ElectionT: ...

    @abstractmethod
    def _ledger(self, name: str, native: _native.Ledger) -> LedgerT: ...
