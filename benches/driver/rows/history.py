"""What a job's history and its backlog cost."""

import math
import time
from collections.abc import Iterator
from functools import partial

from ..bench import Bench
from ..results import Line
from .jobs import OLD, REPLICAS

STEADY_JOBS = 300
# By then the default history is full, and its oldest blocks are being deleted.
WARM_TICKS = 40
# The entries of a block, so that each stage of one is measured once.
STEADY_TICKS = 16
LONG, SHORT = 10_000, 20
RUNS = 320
OWED = 1_000


def _steady(bench: Bench, store: str) -> Line:
    """Run both builds at once, each on its own server, so that noise hits both."""
    jobs = math.ceil(STEADY_JOBS / bench.pace.shrink)
    with bench.alone():
        servers = {old: bench.server(store) for old in (False, True)}
        at = math.ceil(time.time() + 2 + WARM_TICKS / bench.pace.shrink)
        # A tick more than is counted, so that they are still running when their time is read.
        replicas = {
            old: [
                bench.rust("jobs", server.url, "bench", jobs, 1, at, STEADY_TICKS + 1, old=old)
                for _ in range(REPLICAS)
            ]
            for old, server in servers.items()
        }

        def cpu_before(tick: int) -> dict[bool, float]:
            time.sleep(max(0, tick - 0.1 - time.time()))
            return {
                old: server.cpu_seconds() + sum(it.cpu_seconds() for it in replicas[old])
                for old, server in servers.items()
            }

        end = at + STEADY_TICKS
        before, after = cpu_before(at), cpu_before(end)
        micros = {}
        for old, workers in replicas.items():
            runs = sum(tick < end for worker in workers for _, tick in worker.receive()["runs"])
            micros[old] = [(after[old] - before[old]) / runs * 1e6]
    work = f"{jobs:,} jobs with a full default history, {store}, Rust"
    ours, theirs = micros[False], micros[True]
    return Line(work, "µs of CPU a tick", ours, OLD, theirs, "cost", charted=False)


def _micros(bench: Bench, *command: object) -> float:
    worker = bench.rust(*command)
    reply = worker.receive()
    worker.wait()
    return float(reply["seconds"] / reply["cycles"] * 1e6)


def _one_job(bench: Bench, store: str, most: float | None) -> Iterator[Line]:
    url, shrink = bench.server(store).url, bench.pace.shrink

    def force(entries: int, runs: int) -> float:
        return _micros(bench, "force", url, f"history-{entries}", entries, runs)

    def stored() -> list[float]:
        return [bench.rust("stored", url, f"history-{SHORT}").receive()["bytes"]]

    force(SHORT, RUNS)
    early = stored()
    force(LONG, LONG // shrink + RUNS)
    micros = bench.interleave({size: partial(force, size, RUNS) for size in (LONG, SHORT)})
    long, short = micros[LONG], micros[SHORT]
    work, peer = f"A tick with a history of {LONG:,}, {store}, Rust", f"one of {SHORT}"
    yield Line(work, "µs", long, peer, short, "cost", at_most=most, charted=False)

    work = f"A job with the default history, after {RUNS * (bench.pace.rounds + 1):,} runs, {store}"
    yield Line(work, "bytes stored", stored(), f"after {RUNS}", early)

    drain = [_micros(bench, "drain", url, OWED // shrink)]
    work = f"Draining {OWED // shrink:,} owed ticks in a loop, {store}, Rust"
    yield Line(work, "µs a tick", drain, "forced runs, back to back", short)


def _history(bench: Bench, store: str, most_over_short: float | None) -> Iterator[Line]:
    yield _steady(bench, store)
    yield from _one_job(bench, store, most_over_short)


def postgres(bench: Bench) -> Iterator[Line]:
    """Compare with the release that kept no history, and a long history with a short one."""
    return _history(bench, "Postgres", 1)


def redis(bench: Bench) -> Iterator[Line]:
    """Compare with the release that kept no history, and a long history with a short one."""
    return _history(bench, "Redis", None)
