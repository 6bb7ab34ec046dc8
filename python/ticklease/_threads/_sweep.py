"""Runs a sweep's probes on threads."""

from __future__ import annotations

from collections.abc import Callable

from .. import _native
from .._errors import describe
from .._verdict import Verdict, answer
from ._wait import wait
from ._work import spawn


def sweep(
    start: _native.Call[_native.Task[_native.Probe]], function: Callable[[str], Verdict]
) -> str | None:
    """Answer the sweep's probes, and give its reports as JSON."""
    task = wait(start)
    try:
        while isinstance(probe := wait(task.next()), _native.Probe):
            spawn("ticklease-probe", _run_probe, probe, function)
        return probe.json
    finally:
        task.stop()


def _run_probe(probe: _native.Probe, function: Callable[[str], Verdict]) -> None:
    try:
        answer(probe, function(probe.target()))
    except BaseException as failure:
        probe.fail(describe(failure))
