# Code generated from aio/_client.py by `make generate`. DO NOT EDIT.
"""The client."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

from .. import _decode, _native
from .._arguments import (
    Duration,
    Keys,
    epoch_micros,
    flag,
    native_bool,
    native_count,
    native_duration,
    native_keys,
    native_limit,
    native_zone,
    options_in,
)
from .._base import Handle
from .._errors import Error, InvalidArgumentError
from .._lending import Lender
from .._reports import (
    ClientInfo,
    Finding,
    HistoryEntry,
    Holder,
    JobStatus,
    Metrics,
    SemaphoreStatus,
    Skip,
    Triggered,
)
from .._threads import wait as _wait
from .._threads import wait_until
from ._election import Election
from ._job import Job
from ._lease import Lease
from ._ledger import Ledger
from ._scheduler import Scheduler
from ._semaphore import Semaphore

if TYPE_CHECKING:
    from typing_extensions import Self


class Client(Handle, AbstractContextManager["Client"]):
    """A namespace of a store. Threads may share it, and a forked child connects again by itself."""

    def __init__(self, native: _native.Client, lender: Lender | None = None) -> None:
        self._native = native
        self._lender: Lender | None = lender

    def job(
        self,
        name: str,
        *,
        every: Duration | None = None,
        cron: str | None = None,
        tz: str | tzinfo | None = None,
        dialect: str | None = None,
        offset: Duration | None = None,
        spread: bool | None = None,
        early: Duration | None = None,
        late: Duration | None = None,
        catch_up: Duration | None = None,
        attempts: int | None = None,
        retry_delay: Duration | None = None,
        checkpoint_per_tick: bool | None = None,
        history: int | None = None,
        limit: Semaphore | str | None = None,
        run_on_start: bool | None = None,
        grace: Duration | None = None,
        ttl: Duration | None = None,
        max_hold: Duration | None = None,
        label: str | None = None,
    ) -> Job:
        """Describe a job, with either `every` or `cron`. This makes no store call.

        Args:
            name: The job's key.
            every: The period. Ticks are aligned to the Unix epoch.
            cron: 5 fields, 6 with seconds first, or `@daily` and the like. `"-"` has no ticks,
                so the job runs only when it is triggered or forced.
            tz: The zone of `cron`: a `ZoneInfo`, an IANA name or an offset. The default is UTC.
            dialect: Reads `cron` as that scheduler does: `"apscheduler"`, `"celery"`, `"spring"`,
                `"quartz"` or `"robfig"`. The default is crontab's reading.
            offset: Shifts the ticks of `every`.
            spread: Derives the offset from the name.
            early: How near the coming tick must be for a try to wait for it.
            late: How long after its time a tick can be claimed.
            catch_up: How long an unclaimed tick is owed for. It replaces `late`.
            attempts: How often one tick may be granted. The default is 1.
            retry_delay: The wait before a tick's second attempt. It doubles for each further one.
            checkpoint_per_tick: Whether a checkpoint passes only between the runs of one tick.
            history: How many entries the history keeps, up to 10,000. The default is 20.
            limit: A semaphore of which each run holds one permit, or its name and count, such as
                `"exports=3"`. With none free a try skips as `limited`, and a loop waits.
            run_on_start: Whether the loop of a new job takes the current tick.
            grace: How long a stop lets the work go on. The default is 10 s.
            ttl: How long a dead replica keeps the job. The default is 30 s.
            max_hold: When renewal stops, so that a hung run loses its lease.
            label: Shown with the holder.
        """
        tz = native_zone(tz)
        if isinstance(limit, Semaphore):
            limit = f"{limit.name}={limit.permits}"
        options = options_in(locals(), "self", "name")
        return self._adopt(Job(name, self._native.job(name, options), self._native))

    def semaphore(self, name: str, permits: int) -> Semaphore:
        """Describe a semaphore. This makes no store call.

        Args:
            name: The semaphore's name. A job or a plain lease of that name is another thing.
            permits: 1 to 10,000. Give it the same count everywhere: the lowest in use applies.
        """
        options = options_in(locals(), "self", "name")
        return self._adopt(Semaphore(name, permits, self._native.semaphore(name, options)))

    def election(
        self,
        name: str,
        *,
        ttl: Duration | None = None,
        label: str | None = None,
        grace: Duration | None = None,
    ) -> Election:
        """Describe an election. The client is an observer until it calls `start` or `run`.

        Args:
            name: The key that the leader holds.
            ttl: How long a dead leader stays leader. The default is 30 s.
            label: What `members` shows of this candidate, such as its address.
            grace: How long a stop lets the leader's work go on. The default is 10 s.
        """
        options = options_in(locals(), "self", "name")
        return self._adopt(Election(name, self._native.election(name, options)))

    def ledger(
        self, name: str, *, retention: Duration | None = None, ttl: Duration | None = None
    ) -> Ledger:
        """Describe a ledger of records about targets. This makes no store call.

        Args:
            name: The ledger's name.
            retention: How long a down target's tombstones are kept. The default is 24 h.
            ttl: How long this process's pins outlive it. The default is 30 s.
        """
        options = options_in(locals(), "self", "name")
        return self._adopt(Ledger(name, self._native.ledger(name, options)))

    def try_acquire(
        self,
        keys: Keys,
        *,
        ttl: Duration | None = None,
        label: str | None = None,
        auto_renew: bool | None = None,
        max_hold: Duration | None = None,
    ) -> Lease | Skip:
        """Take all the keys or none, without waiting. The options are those of `acquire`."""
        options = options_in(locals(), "self", "keys")
        result = _wait(self._native.try_acquire(native_keys(keys), options))
        if isinstance(result, _native.Notice):
            return _decode.one(Skip, result.json)
        return self._adopt(Lease(result, must_release=True))

    def acquire(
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
        options = options_in(locals(), "self", "keys")
        lease = _wait(self._native.acquire(native_keys(keys), options))
        return self._adopt(Lease(lease, must_release=True))

    def renew(self, token: str, ttl: Duration | None = None) -> None:
        """Renew a detached lease, or raise `LeaseLostError`."""
        _wait(self._native.renew(token, native_duration(ttl)))

    def release(self, token: str) -> bool:
        """Release a detached lease, and tell whether it was still held."""
        return _wait(self._native.release(token))

    def revoke(self, key: str, *, force: bool = False) -> Holder | None:
        """Forbid the renewal of the lease on a key, and give its holder, if it has one.

        With `force` the key is freed at once, before its holder knows. Only the fence then tells
        that holder from the next. For a permit, give the `key` that its semaphore's status shows.
        """
        return _decode.optional(Holder, _wait(self._native.revoke(key, native_bool(force))))

    def holders(
        self, prefix: str = "", *, after: str | None = None, limit: int | None = None
    ) -> list[Holder]:
        """List the held keys in order: all of them, or `limit` of those past `after`."""
        return _decode.page(Holder, _wait(self._native.holders(prefix, after, native_limit(limit))))

    def jobs(
        self, prefix: str = "", *, after: str | None = None, limit: int | None = None
    ) -> list[JobStatus]:
        """List the store's jobs by name: all of them, or `limit` of those past `after`."""
        return _decode.page(JobStatus, _wait(self._native.jobs(prefix, after, native_limit(limit))))

    def semaphores(self, prefix: str = "") -> list[SemaphoreStatus]:
        """List the semaphores that are in use, by name, with their holders and waiters."""
        return _decode.many(SemaphoreStatus, _wait(self._native.semaphores(prefix)))

    def job_status(self, name: str) -> JobStatus | None:
        """Read a job's status, if the store knows the name."""
        return _decode.optional(JobStatus, _wait(self._native.job_status(name)))

    def history(self, name: str, *, limit: int | None = None) -> list[HistoryEntry]:
        """List a job's runs and its gaps of missed ticks, newest first: all, or `limit` of them."""
        return _decode.many(HistoryEntry, _wait(self._native.history(name, native_limit(limit))))

    def trigger(
        self,
        name: str,
        *,
        at: datetime | None = None,
        until: datetime | None = None,
        again: bool = False,
        dry_run: bool = False,
        id: str | None = None,
    ) -> Triggered:
        """Ask any replica to run a job, also while it is paused. This does not wait for the run.

        If nothing is left to request, the answer has no `id` and its `requested` is empty.

        Args:
            name: The job's name.
            at: Asks for the tick at or before this past time. Without it, for one extra run.
            until: With `at`, asks for each tick up to this time, at most 1,000.
            again: Also runs the ticks that have not failed or been missed, even if they succeeded.
            dry_run: Only says what would be requested.
            id: Names the request, so that repeating the call adds nothing.
        """
        options = options_in(locals(), "self", "name", "at", "until")
        call = self._native.trigger(name, epoch_micros(at), epoch_micros(until, "until"), options)
        return _decode.one(Triggered, _wait(call))

    def cancel_triggers(self, name: str) -> int:
        """Withdraw a job's requests, and give the number of runs that they had left."""
        return _decode.one(int, _wait(self._native.cancel_triggers(name)))

    def pause(
        self, name: str, *, reason: str | None = None, duration: Duration | None = None
    ) -> None:
        """Keep every replica from starting a tick of a job. This replaces an earlier pause.

        Args:
            name: The job's name.
            reason: Shown in the job's status.
            duration: When the pause ends by itself. `None` lasts until `resume`.
        """
        options = options_in(locals(), "self", "name")
        _wait(self._native.pause_with(name, options))

    def resume(self, name: str, *, skip: bool = False) -> None:
        """End a job's pause. With `skip`, the ticks that it is owed are given up as missed."""
        resume = self._native.resume_skipping if flag("skip", skip) else self._native.resume
        _wait(resume(name))

    def forget(self, name: str) -> None:
        """Clear a job's last claim, so that the current tick can be granted again."""
        _wait(self._native.forget(name))

    def delete_job(self, name: str) -> None:
        """Delete all that is stored of a job."""
        _wait(self._native.delete_job(name))

    def scheduler(self, concurrency: int) -> Scheduler:
        """Start a scheduler with no jobs, which runs at most `concurrency` ticks at once."""
        task = _wait(self._native.scheduler(native_count("concurrency", concurrency)))
        return self._adopt(Scheduler(task))

    def advance(self, by: Duration) -> None:
        """Move the time of a store like `memory://NAME?now=2027-01-01T02:59:00Z`, in a test.

        Loops run their ticks, retries come due and unrenewed leases expire, in order. This
        returns once that work has ended, so do not call it from the work.

        Raises:
            UnsupportedError: The store's time cannot be moved.
            TimeoutError: Some work has not ended in a minute of real time.
        """
        _wait(self._native.advance(native_duration(by, "by")))

    def info(self) -> ClientInfo:
        """Give the store, the namespace and the owner."""
        return _decode.one(ClientInfo, _wait(self._native.info()))

    def metrics(self) -> Metrics:
        """Give the counts since it connected in this process."""
        return _decode.field(Metrics, _wait(self._native.info()), "metrics")

    def doctor(self) -> list[Finding]:
        """Check that the store is set up to keep the guarantees."""
        return _decode.many(Finding, _wait(self._native.doctor()))

    def close(self) -> None:
        """Stop its loops, with their grace, and release its leases. A second call does nothing."""
        # A close that is interrupted goes on in the library, and still needs its connections.
        try:
            _wait(self._native.close())
        except Error:
            self._stop_lending()
            raise
        self._stop_lending()

    def _stop_lending(self) -> None:
        if self._lender is not None:
            wait_until(self._lender.stop())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    url: str | None = None,
    *,
    connection: Callable[[], object] | None = None,
    namespace: str | None = None,
    owner: str | None = None,
    timeout: Duration | None = None,
    user: str | None = None,
    password: str | None = None,
    password_file: str | os.PathLike[str] | None = None,
    schema: str | None = None,
    lazy: bool | None = None,
) -> Client:
    """Connect to a store. Close the client, or use it in `with`.

    Args:
        url: Such as `postgres://db/app`, `redis://cache` or `sqlite:///var/lib/app/ticks.db`.
        connection: In place of `url`, a function that gives a DB-API connection to Postgres or
            MySQL, or a context manager that yields one. It is called on ticklease's threads, for
            each use.
        namespace: Keeps this service's keys apart from others'. The default is `default`.
        owner: How this process is shown. The default is `host:pid`.
        timeout: The limit on each store call. The default is 5 s.
        user: Replaces the user in `url`.
        password: Replaces the password in `url`. It needs no percent-encoding.
        password_file: A file with the password, which is read again for each new connection.
        schema: With `connection`, the schema that has the tables. The default is `ticklease`.
        lazy: Whether to return at once, and leave it to the first call to connect.
    """
    if isinstance(password_file, os.PathLike):
        password_file = os.fsdecode(password_file)
    options = options_in(locals(), "url", "connection")
    if connection is None:
        if url is None:
            raise TypeError("connect needs a URL, or a function as connection")
        return Client(_wait(_native.connect(url, options)))
    if url is not None:
        raise InvalidArgumentError("give a URL or connection, not both")
    lender = Lender(connection)
    try:
        return Client(_wait(lender.connect(options)), lender)
    except BaseException as failure:
        has_stopped = lender.stop()
        # Ctrl-C and a cancellation do not wait.
        if isinstance(failure, Exception):
            wait_until(has_stopped)
        raise
