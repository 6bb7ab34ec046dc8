"""Starts and stops the jobs' loops in this process."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable

from .._blocking._lease import Tick
from .._blocking._scheduler import Scheduler
from .._errors import InvalidArgumentError
from . import _jobs, _settings
from ._client import close_client, get_client

# By process id, as a forked child has none of its parent's loops.
_schedulers: dict[int, Scheduler] = {}


def start(*names: str) -> None:
    """Run the named jobs, or all of them, on threads of this process until `stop`.

    This returns at once, also while the store is down. Call it after any fork.
    """
    from django.apps import apps

    if not apps.is_installed("ticklease.django"):
        raise InvalidArgumentError('add "ticklease.django" to INSTALLED_APPS')
    if os.getpid() in _schedulers:
        raise InvalidArgumentError("the jobs are already running in this process")
    client = get_client()
    chosen = [_jobs.find(name) for name in dict.fromkeys(names or _jobs.declared)]
    # All are made before one is started, so that a bad one costs no other a tick.
    jobs = [(_jobs.make(client, one), one.work) for one in chosen]
    scheduler = _schedulers[os.getpid()] = client.scheduler(_settings.concurrency())
    for job, work in jobs:
        scheduler.add(job, functools.partial(_run, work))


def stop() -> None:
    """Tell running work to stop, wait for it, and close the client. Without `start`, do nothing.

    Raises:
        TimeoutError: Some work has outlasted twice its `grace`. Its lease is left to expire.
    """
    if (scheduler := _schedulers.pop(os.getpid(), None)) is not None:
        try:
            # First, so that work can use the client while it winds up.
            scheduler.stop()
        finally:
            close_client()


def wait() -> None:
    """Wait until the loops end, and raise what has ended them."""
    _schedulers[os.getpid()].wait()


def _run(work: Callable[[Tick], object], tick: Tick) -> object:
    from django.db import connections

    try:
        return work(tick)
    finally:
        # Each run has a new thread, and Django closes a thread's connections only after a request.
        connections.close_all()
