"""Runs a sweep's probes as asyncio tasks."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from .. import _native
from .._errors import describe
from .._verdict import Verdict, answer
from ._bridge import wait

# How often to look for probes that the sweep has stopped waiting for.
_POLL_SECONDS = 0.05


async def sweep(
    start: _native.Call[_native.Task[_native.Probe]], function: Callable[[str], Awaitable[Verdict]]
) -> str | None:
    """Answer the sweep's probes, and give its reports as JSON."""
    task = await wait(start)
    asking: dict[asyncio.Task[None], _native.Probe] = {}
    reaping = asyncio.create_task(_reap(asking))
    try:
        while isinstance(probe := await wait(task.next()), _native.Probe):
            _cancel_unwanted(asking)
            asking[asyncio.create_task(_ask(probe, function), name="ticklease-probe")] = probe
        return probe.json
    finally:
        task.stop()
        for unfinished in (reaping, *asking):
            unfinished.cancel()


async def _ask(probe: _native.Probe, function: Callable[[str], Awaitable[Verdict]]) -> None:
    try:
        answer(probe, await function(probe.target()))
    except Exception as failure:
        probe.fail(describe(failure))


async def _reap(asking: dict[asyncio.Task[None], _native.Probe]) -> None:
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        _cancel_unwanted(asking)


def _cancel_unwanted(asking: dict[asyncio.Task[None], _native.Probe]) -> None:
    for task in [task for task, probe in asking.items() if task.done() or probe.is_cancelled()]:
        task.cancel()
        del asking[task]
