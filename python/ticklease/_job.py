"""Jobs."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from . import _decode, _native
from ._arguments import micros
from ._base_job import BaseJob
from ._lease import Tick
from ._reports import JobStatus, Ran, Skip
from ._running import Running
from ._work import require_blocking, try_run, wait

T = TypeVar("T")


class Job(BaseJob):
    """A schedule whose ticks are each granted to one replica. `Client.job` makes it."""

    def try_run(self, work: Callable[[Tick], T], *, at: datetime | None = None) -> Ran[T] | Skip:
        """Call `work(tick)`, on this thread, if this replica wins the current tick.

        An exception of the work is recorded as a failure and raised. `at` is your scheduler's
        fire time, if it knows it.

        Raises:
            LeaseLostError: The lease was lost while the work ran.
        """
        require_blocking(work)
        return try_run(self._native.try_run(micros(at)), lambda tick: work(Tick(tick)))

    def start(self, work: Callable[[Tick], object]) -> Running:
        """Call `work(tick)` in the background for each tick that this replica wins.

        An exception of the work is recorded and logged, and the loop goes on.
        """
        require_blocking(work)
        task = wait(self._native.start())
        return Running(task, lambda tick: work(Tick(tick)), f"the job {self._name!r}")

    def run(self, work: Callable[[Tick], object]) -> None:
        """Run the loop of `start` until the client is closed. Ctrl-C stops it, with its grace."""
        with self.start(work) as running:
            running.wait()

    def try_tick(self, at: datetime | None = None) -> Tick | Skip:
        """Try for the current tick, or for the one at or before `at`. You must finish it."""
        return self._attempt(wait(self._native.try_tick(micros(at))))

    def force_tick(self) -> Tick | Skip:
        """Take a tick now, whatever the schedule, unless the key is held."""
        return self._attempt(wait(self._native.force_tick()))

    def wait_tick(self) -> Tick:
        """Wait until this replica wins a tick. You must finish it."""
        return Tick(wait(self._native.wait_tick()), is_ours=True)

    def status(self) -> JobStatus:
        """Read the job's state, its last run and its next tick."""
        return _decode.one(JobStatus, wait(self._native.status()))

    def pause(self) -> None:
        """Keep every replica from starting a tick. A run under way goes on."""
        wait(self._client.pause(self._name))

    def resume(self) -> None:
        """End a pause."""
        wait(self._client.resume(self._name))

    def forget(self) -> None:
        """Clear the last claim, so that the current tick can be granted again."""
        wait(self._client.forget(self._name))

    def _attempt(self, result: _native.Lease | _native.Notice) -> Tick | Skip:
        if isinstance(result, _native.Notice):
            return _decode.one(Skip, result.json)
        return Tick(result, is_ours=True)
