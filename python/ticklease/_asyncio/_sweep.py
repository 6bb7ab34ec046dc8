"""Runs a sweep's probes as asyncio tasks."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from .. import _native
from .._errors import describe
from .._verdict import Verdict, answer
from ._wait import wait


async def sweep(
    start: _native.Call[_native.Task[_native.Probe]], function: Callable[[str], Awaitable[Verdict]]
) -> str | None:
    """Answer the sweep's probes, and give its reports as JSON."""
    task = await wait(start)
    runs: set[asyncio.Task[None]] = set()
    try:
        while isinstance(probe := await wait(task.next()), _native.Probe):
            run = asyncio.create_task(_run_probe(probe, function), name="ticklease-probe")
            runs.add(run)
            run.add_done_callback(runs.discard)
        return probe.json
    finally:
        task.stop()
        for unfinished in runs:
            unfinished.cancel()


async def _run_probe(probe: _native.Probe, function: Callable[[str], Awaitable[Verdict]]) -> None:
    """Answer the probe, unless the sweep stops waiting for it first."""
    answering = asyncio.create_task(_answer(probe, function))
    try:
        await wait(probe.wait_cancelled())
    finally:
        answering.cancel()


async def _answer(probe: _native.Probe, function: Callable[[str], Awaitable[Verdict]]) -> None:
    try:
        answer(probe, await function(probe.target()))
    except Exception as failure:
        probe.fail(describe(failure))
