"""What one delivery of a message comes to. The library decides what runs; this reads its answer."""

from __future__ import annotations

import random
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any, NamedTuple

from celery.exceptions import TaskPredicate

from .._blocking._job import Job
from .._blocking._lease import Tick
from .._errors import Error
from .._reports import HistoryEntry, Run, Skip

# Headers: when the message was first sent, the tick that it has begun, and that it came twice.
SENT = "ticklease_sent"
_TICK = "ticklease_tick"
_REDELIVERED = "ticklease_redelivered"

_MIN_WAIT_SECONDS = 1.0
_MAX_WAIT_SECONDS = 60.0


class Done(NamedTuple):
    value: object


class Skipped(NamedTuple):
    reason: str


class Failed(NamedTuple):
    cause: Exception | str


class Again(NamedTuple):
    seconds: float
    cause: Exception | str


class Delivery:
    """A message that has begun a tick answers for that tick, and for no later one."""

    def __init__(
        self, job: Job, headers: dict[str, Any], *, attempts: int, is_redelivered: bool
    ) -> None:
        self._job = job
        self._headers = headers
        self._attempts = attempts
        self._value: object = None
        self._last: Tick | None = None
        self._succeeded: list[datetime] = []
        self._sent = self._time(SENT)
        headers.setdefault(SENT, datetime.now(timezone.utc).isoformat())
        if is_redelivered:
            headers[_REDELIVERED] = True

    def serve(self, function: Callable[[], object]) -> Done | Skipped | Failed | Again:
        try:
            own = self._time(_TICK) or self._interrupted_tick()
            if own is not None:
                self._headers[_TICK] = own.isoformat()
            ran = self._job.run_owed(lambda tick: self._work(tick, function), at=own)
            if self._last is not None and self._last.at not in self._succeeded:
                return Again(_MIN_WAIT_SECONDS, "the run was handed over")
            if isinstance(ran, Skip) and ran.reason == "limited":
                return self._wait_for_permit(has_begun=own is not None)
            if own is None:
                return Skipped(ran.reason) if isinstance(ran, Skip) else Done(self._value)
            if own in self._succeeded:
                return Done(self._value)
            return self._follow(own, ran if isinstance(ran, Skip) else None)
        except TaskPredicate:
            # The function has told Celery what to do, as with `self.retry()`.
            raise
        except Exception as error:
            return self._after_error(error)

    def _work(self, tick: Tick, function: Callable[[], object]) -> object:
        self._last = tick
        if self._time(_TICK) in (None, *self._succeeded):
            self._headers[_TICK] = tick.at.isoformat()
        self._value = function()
        if tick.is_held() and not tick._native.is_handing_over():
            self._succeeded.append(tick.at)
        return self._value

    def _interrupted_tick(self) -> datetime | None:
        """Find the run that an earlier delivery may have begun: one that has no outcome."""
        if not self._headers.get(_REDELIVERED):
            return None
        runs = self._runs()
        if self._sent is None:
            runs = runs[:1]
        else:
            runs = [run for run in runs if self._may_be_its_run(run, self._sent)]
        cut_short = [run for run in runs if run.outcome in ("running", "lost")]
        # One that has had a further attempt may be another message's, and must not hide its own.
        newest = {run.tick: run for run in reversed(runs)}
        cut_short = [run for run in cut_short if newest[run.tick] is run] or cut_short
        return cut_short[-1].tick if cut_short else None

    def _may_be_its_run(self, run: HistoryEntry | Run, sent: datetime) -> bool:
        # The second test is for a beat whose clock is ahead of the store's.
        has_begun_since = run.started is not None and run.started >= sent
        return has_begun_since or not self._has_tick_between(run.tick, sent)

    def _follow(self, own: datetime, skip: Skip | None) -> Skipped | Failed | Again:
        """Find out what has become of its tick, which it was not granted."""
        run = next((run for run in self._runs() if run.tick == own), None)
        if run is not None and run.outcome == "success":
            return Skipped("already_ran")
        if skip is None:
            return Again(_MIN_WAIT_SECONDS, "other runs of the job came first")
        if skip.reason == "busy":
            until = skip.holder.until if skip.holder else skip.store_time
            return Again(_wait(skip.store_time, until), "waiting for the run that holds the job")
        if skip.retry_at is not None and skip.reason != "paused":
            return Again(_wait(skip.store_time, skip.retry_at), "waiting for the retry_delay")
        outcome = f"{run.outcome}: {run.error}" if run and run.error else run and run.outcome
        return Failed(
            f"the tick {own.isoformat()} of {self._job.name!r} ended as {outcome or 'unknown'}, "
            f"and a further attempt was refused: {skip.reason}"
        )

    def _wait_for_permit(self, *, has_begun: bool) -> Skipped | Again:
        """The tick is still owed, and every other copy of the message finds the same."""
        now = datetime.now(timezone.utc)
        sent = self._time(SENT) or now
        # Later messages take over. A period's may be sent just before a tick, so count two.
        if not has_begun and sum(tick <= now for tick in self._job.ticks(sent, count=2)) == 2:
            return Skipped("limited")
        # At random, or messages that were sent together would all try together again.
        return Again(random.uniform(_MIN_WAIT_SECONDS, _wait(sent, now)), "waiting for a permit")

    def _after_error(self, error: Exception) -> Done | Failed | Again:
        is_outage = isinstance(error, Error) and error.is_transient()
        if self._last is None:
            # A later tick's message takes over, so that they do not pile up in a long outage.
            now = datetime.now(timezone.utc)
            sent = self._time(SENT) or now
            if is_outage and not self._has_tick_between(sent, now):
                return Again(_wait(sent, now), error)
            return Failed(error)
        if is_outage and self._last.at in self._succeeded:
            # Only the look for a further run has failed.
            return Done(self._value)
        if self._last.attempt < self._attempts:
            return Again(_MIN_WAIT_SECONDS, error)
        return Failed(error)

    def _runs(self) -> list[HistoryEntry | Run]:
        """List the job's runs, newest first. With `history=0`, only the last one is known."""
        runs: list[HistoryEntry | Run] = [run for run in self._job.history() if run.attempt]
        if not runs and (last := self._job.status().last_run):
            return [last]
        return runs

    def _has_tick_between(self, after: datetime, until: datetime) -> bool:
        return any(tick <= until for tick in self._job.ticks(after, count=1))

    def _time(self, header: str) -> datetime | None:
        text = self._headers.get(header)
        return datetime.fromisoformat(text) if text else None


def _wait(start: datetime, end: datetime) -> float:
    """At most a minute, because a broker delivers a message twice if it is held for long."""
    return min(max((end - start).total_seconds(), _MIN_WAIT_SECONDS), _MAX_WAIT_SECONDS)
