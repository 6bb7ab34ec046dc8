# Code generated from aio/_job.py by `make generate`. DO NOT EDIT.
"""Jobs."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from .. import _decode, _native
from .._arguments import epoch_micros
from .._decorator import JobDecorator
from .._reports import JobStatus, Ran, Skip
from .._threads import Running, check_work, try_run, wait
from .._work import UNTAGGED
from ._lease import Tick

T = TypeVar("T")


class Job(JobDecorator):
    """A schedule whose ticks are each granted to one replica. `Client.job` makes it."""

    def __init__(self, name: str, native: _native.Job, client: _native.Client) -> None:
        self._name = name
        self._native = native
        self._client = client

    @property
    def name(self) -> str:
        """The job's name, which is its key."""
        return self._name

    def try_run(self, work: Callable[[Tick], T], *, at: datetime | None = None) -> Ran[T] | Skip:
        """Call `work(tick)`, on this thread, if this replica wins the current tick.

        An exception of the work is recorded as a failure and raised. `at` is your scheduler's
        fire time, if it knows it.

        Raises:
            LeaseLostError: The lease was lost while the work ran.
        """
        check_work(work)
        return try_run(self._native.try_run(epoch_micros(at)), lambda tick: work(Tick(tick)))

    def start(self, work: Callable[[Tick], object]) -> Running:
        """Call `work(tick)` in the background for each tick that this replica wins.

        An exception of the work is recorded and logged, and the loop goes on.
        """
        check_work(work)
        task = wait(self._native.start())
        return Running(task, {UNTAGGED: lambda tick: work(Tick(tick))}, f"the job {self._name!r}")

    def run(self, work: Callable[[Tick], object]) -> None:
        """Loop as with `start` until the client is closed. Ctrl-C stops it, with its grace."""
        running = self.start(work)
        running._wait_in_foreground()

    def try_tick(self, at: datetime | None = None) -> Tick | Skip:
        """Try for the current tick, or for the one at or before `at`. You must finish it."""
        return self._tick_or_skip(wait(self._native.try_tick(epoch_micros(at))))

    def force_tick(self) -> Tick | Skip:
        """Take a tick now, whatever the schedule, unless the key is held."""
        return self._tick_or_skip(wait(self._native.force_tick()))

    def wait_tick(self) -> Tick:
        """Wait until this replica wins a tick. You must finish it."""
        return Tick(wait(self._native.wait_tick()), must_release=True)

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

    def __repr__(self) -> str:
        return f"<Job {self._name!r}>"

    def _tick_or_skip(self, result: _native.Lease | _native.Notice) -> Tick | Skip:
        if isinstance(result, _native.Notice):
            return _decode.one(Skip, result.json)
        return Tick(result, must_release=True)
