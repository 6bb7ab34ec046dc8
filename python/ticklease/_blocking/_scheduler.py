# Code generated from aio/_scheduler.py by `make generate`. DO NOT EDIT.
"""Many jobs under one limit."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from .. import _decode, _native
from .._arguments import native_limit
from .._threads import Running, check_work, wait
from .._work import UNTAGGED
from ._job import Job
from ._lease import Tick


class Scheduler(Running):
    """The loops of any number of jobs, under one concurrency limit. `Client.scheduler` makes it."""

    def __init__(self, task: _native.Task[_native.Lease]) -> None:
        self._tags = itertools.count(UNTAGGED + 1)
        super().__init__(task, {}, "a scheduler")

    def add(self, job: Job, work: Callable[[Tick], object]) -> None:
        """Start the job's loop. Adding a name twice is `InvalidArgumentError`."""
        check_work(work)
        tag = next(self._tags)
        adding = self._task.add(job._native, tag)
        # The loop deletes this when the library says that the job is removed, or was refused.
        self._work_by_tag[tag] = lambda tick: work(Tick(tick))
        wait(adding)

    def remove(self, name: str) -> bool:
        """Stop a job's loop, and tell whether it was here. Its record stays in the store."""
        return wait(self._task.remove(name))

    def names(self, *, after: str | None = None, limit: int | None = None) -> list[str]:
        """List the names of its jobs in order: all of them, or `limit` of those past `after`."""
        return _decode.page(str, wait(self._task.names(after, native_limit(limit))))
