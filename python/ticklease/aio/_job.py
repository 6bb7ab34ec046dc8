"""Jobs."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import TypeVar

from .. import _decode, _native
from .._arguments import Duration, epoch_micros, flag, native_count, native_limit, options_in
from .._asyncio import Running, check_work, run_each, wait
from .._base import Handle
from .._decorator import JobDecorator
from .._reports import HistoryEntry, JobStatus, Ran, Skip, Triggered
from .._work import UNTAGGED, Runs
from ._entering import async_context_method
from ._lease import Tick

T = TypeVar("T")


class Job(JobDecorator, Handle):
    """A schedule whose ticks are each granted to one replica. `Client.job` makes it."""

    def __init__(self, name: str, native: _native.Job, client: _native.Client) -> None:
        self._name = name
        self._native = native
        self._client = client

    @property
    def name(self) -> str:
        """The job's name, which is its key."""
        return self._name

    async def try_run(
        self, work: Callable[[Tick], Awaitable[T]], *, at: datetime | None = None
    ) -> Ran[T] | Skip:
        """Await `work(tick)` if this replica wins the current tick.

        An exception of the work is recorded as a failure and raised. `at` is your scheduler's
        fire time, if it knows it.

        Raises:
            LeaseLostError: The lease was lost, and the work was cancelled.
        """
        check_work(work)
        start = self._native.try_run(epoch_micros(at))
        runs = await run_each(start, lambda tick: work(Tick(tick)))
        return Ran(runs.last_value) if isinstance(runs, Runs) else runs

    async def run_owed(
        self, work: Callable[[Tick], Awaitable[object]], *, at: datetime | None = None
    ) -> Ran[int] | Skip:
        """Do as `try_run` for each tick that is owed and each run that was requested, in turn.

        It stops at a hand-over, or at an exception of the work, which is recorded and raised. The
        result's `value` is the number of runs. With no run it gives a `Skip`.
        """
        check_work(work)
        start = self._native.run_owed(epoch_micros(at))
        runs = await run_each(start, lambda tick: work(Tick(tick)))
        return Ran(runs.count) if isinstance(runs, Runs) else runs

    @async_context_method  # aio only
    async def start(self, work: Callable[[Tick], Awaitable[object]]) -> Running:
        """Await `work(tick)` in the background for each tick that this replica wins.

        An exception of the work is recorded and logged, and the loop goes on.
        """
        check_work(work)
        task = await wait(self._native.start())
        name = f"the job {self._name!r}"
        return self._adopt(Running(task, {UNTAGGED: lambda tick: work(Tick(tick))}, name))

    async def run(self, work: Callable[[Tick], Awaitable[object]]) -> None:
        """Loop as with `start` until the client is closed. Cancelling this cancels the work."""
        running = await self.start(work)
        await running._wait_in_foreground()

    async def try_tick(self, at: datetime | None = None) -> Tick | Skip:
        """Try for the current tick, or for the one at or before `at`. You must finish it."""
        return self._tick_or_skip(await wait(self._native.try_tick(epoch_micros(at))))

    async def force_tick(self) -> Tick | Skip:
        """Take a tick now, whatever the schedule, unless the key is held."""
        return self._tick_or_skip(await wait(self._native.force_tick()))

    @async_context_method  # aio only
    async def wait_tick(self) -> Tick:
        """Wait until this replica wins a tick. You must finish it."""
        return self._adopt(Tick(await wait(self._native.wait_tick()), must_release=True))

    async def status(self) -> JobStatus:
        """Read the job's state, its last run and its next tick."""
        return _decode.one(JobStatus, await wait(self._native.status()))

    async def ticks(self, after: datetime | None = None, count: int = 5) -> list[datetime]:
        """List the first `count` ticks after a time, or after now. This makes no store call."""
        call = self._native.ticks(epoch_micros(after, "after"), native_count("count", count))
        return _decode.many(datetime, await wait(call))

    async def history(self, *, limit: int | None = None) -> list[HistoryEntry]:
        """List its runs and its gaps of missed ticks, newest first: all, or `limit` of them."""
        return _decode.many(
            HistoryEntry, await wait(self._client.history(self._name, native_limit(limit)))
        )

    async def trigger(
        self,
        *,
        at: datetime | None = None,
        until: datetime | None = None,
        again: bool = False,
        dry_run: bool = False,
        id: str | None = None,
    ) -> Triggered:
        """Ask any replica to run the job. The options are those of `Client.trigger`."""
        options = options_in(locals(), "self", "at", "until")
        times = epoch_micros(at), epoch_micros(until, "until")
        return _decode.one(Triggered, await wait(self._client.trigger(self._name, *times, options)))

    async def cancel_triggers(self) -> int:
        """Withdraw its requests, and give the number of runs that they had left."""
        return _decode.one(int, await wait(self._client.cancel_triggers(self._name)))

    async def pause(self, *, reason: str | None = None, duration: Duration | None = None) -> None:
        """Keep every replica from starting a tick, as `Client.pause`. A run under way goes on."""
        options = options_in(locals(), "self")
        await wait(self._client.pause_with(self._name, options))

    async def resume(self, *, skip: bool = False) -> None:
        """End a pause. With `skip`, the ticks that are owed are given up as missed."""
        resume = self._client.resume_skipping if flag("skip", skip) else self._client.resume
        await wait(resume(self._name))

    async def forget(self) -> None:
        """Clear the last claim, so that the current tick can be granted again."""
        await wait(self._client.forget(self._name))

    def __repr__(self) -> str:
        return f"<Job {self._name!r}>"

    def _tick_or_skip(self, result: _native.Lease | _native.Notice) -> Tick | Skip:
        if isinstance(result, _native.Notice):
            return _decode.one(Skip, result.json)
        return self._adopt(Tick(result, must_release=True))
