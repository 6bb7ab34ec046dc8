"""What a job's history and its backlog cost."""

import math
import time
from collections.abc import Iterator
from functools import partial

from ..bench import Bench
from ..results import Line
from .jobs import MANY, REPLICAS, tick

OLD = "release 0.1.0"
STEADY_JOBS = 300
# By then the default history is full, and its oldest blocks are being deleted.
WARM_TICKS = 40
# The entries of a block, so that each stage of one is measured once.
STEADY_TICKS = 16
LONG, SHORT = 10_000, 20
RUNS = 640
OWED = 1_000


def _first_tick(bench: Bench, store: str) -> Line:
    jobs = MANY // bench.pace.shrink
    ours, theirs = ([tick(bench, store, jobs, old=old).micros_per_job] for old in (False, True))
    work = f"{jobs:,} jobs with the default history, first tick, {store}, Rust"
    return Line(work, "µs of CPU a job", ours, OLD, theirs, "cost", at_most=1.25, charted=False)


def _steady(bench: Bench, store: str) -> Line:
    """Run both builds at once, each on its own server, so that noise hits both."""
    jobs = math.ceil(STEADY_JOBS / bench.pace.shrink)
    with bench.alone():
        servers = {old: bench.server(store) for old in (False, True)}
        at = math.ceil(time.time() + 2 + WARM_TICKS / bench.pace.shrink)
        replicas = {
            old: [
                bench.rust("jobs", server.url, "bench", jobs, 1, at, STEADY_TICKS, old=old)
                for _ in range(REPLICAS)
            ]
            for old, server in servers.items()
        }
        time.sleep(max(0, at - 0.1 - time.time()))
        before = {old: server.cpu_seconds() for old, server in servers.items()}
        time.sleep(STEADY_TICKS)
        cpu = {old: server.cpu_seconds() - before[old] for old, server in servers.items()}
        micros = {}
        for old, workers in replicas.items():
            replies = [worker.receive() for worker in workers]
            runs = sum(len(reply["runs"]) for reply in replies)
            micros[old] = [(cpu[old] + sum(reply["cpu_seconds"] for reply in replies)) / runs * 1e6]
    work = f"{jobs:,} jobs with a full default history, {store}, Rust"
    ours, theirs = micros[False], micros[True]
    return Line(work, "µs of CPU a tick", ours, OLD, theirs, "cost", at_most=1.25, charted=False)


def _micros(bench: Bench, *command: object) -> float:
    worker = bench.rust(*command)
    reply = worker.receive()
    worker.wait()
    return float(reply["seconds"] / reply["cycles"] * 1e6)


def _one_job(bench: Bench, store: str) -> Iterator[Line]:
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
    yield Line(work, "µs", long, peer, short, "cost", at_most=1, charted=False)

    work = f"A job with the default history, after {RUNS * (bench.pace.rounds + 1):,} runs, {store}"
    yield Line(work, "bytes stored", stored(), f"after {RUNS}", early)

    drain = [_micros(bench, "drain", url, OWED // shrink)]
    work = f"Draining {OWED // shrink:,} owed ticks in a loop, {store}, Rust"
    yield Line(work, "µs a tick", drain, "forced runs, back to back", short)


def _history(bench: Bench, store: str) -> Iterator[Line]:
    yield _first_tick(bench, store)
    yield _steady(bench, store)
    yield from _one_job(bench, store)


def postgres(bench: Bench) -> Iterator[Line]:
    """Compare with the release that kept no history, and a long history with a short one."""
    return _history(bench, "Postgres")


def redis(bench: Bench) -> Iterator[Line]:
    """Compare with the release that kept no history, and a long history with a short one."""
    return _history(bench, "Redis")
