"""Three replicas that share many jobs, all due at the same instant."""

import math
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ..bench import Bench
from ..results import Line

REPLICAS = 3
PERIOD_SECONDS = 60
MANY, FEW = 20_000, 2_000
STARTS_PER_SECOND = 700


@dataclass(frozen=True)
class Tick:
    """What one tick of every job cost."""

    not_once: int
    micros_per_job: float
    last_start_seconds: float


def tick(bench: Bench, store: str, jobs: int, *, old: bool = False) -> Tick:
    """Measure the first tick of new jobs. `old` chooses the first release's build."""
    with bench.alone():
        server = bench.server(store)
        # Every replica must have started every job's loop by then.
        at = math.ceil(time.time() + 3 + jobs / STARTS_PER_SECOND)
        replicas = [
            bench.rust("jobs", server.url, "bench", jobs, PERIOD_SECONDS, at, 1, old=old)
            for _ in range(REPLICAS)
        ]
        time.sleep(max(0, at - 1.1 - time.time()))
        earlier = server.cpu_seconds()
        time.sleep(max(0, at - 0.1 - time.time()))
        before = server.cpu_seconds()
        if before - earlier > 0.1:
            print(
                f"{store} was still busy before the tick, which adds to its cost", file=sys.stderr
            )
        replies = [replica.receive() for replica in replicas]
        # The time of a Postgres process that is just ending could be missed.
        for replica in replicas:
            replica.wait()
        time.sleep(0.1)
        cpu = server.cpu_seconds() - before + sum(reply["cpu_seconds"] for reply in replies)
    runs = Counter(tuple(run) for reply in replies for run in reply["runs"])
    return Tick(
        not_once=sum(runs[job, at] != 1 for job in range(jobs)),
        micros_per_job=cpu / jobs * 1e6,
        last_start_seconds=max(reply["last_start_seconds"] for reply in replies),
    )


def _jobs(bench: Bench, store: str) -> Iterator[Line]:
    many_jobs, few_jobs = MANY // bench.pace.shrink, FEW // bench.pace.shrink
    few, many = tick(bench, store, few_jobs), tick(bench, store, many_jobs)
    work = f"{many_jobs:,} jobs every minute, {REPLICAS} replicas, {store}, Rust"
    peer = f"the same with {few_jobs:,}"
    yield Line(work, "ticks not run once", [many.not_once], peer, [few.not_once], at_most=0)
    ours, theirs = [many.micros_per_job], [few.micros_per_job]
    yield Line(work, "µs of CPU a job", ours, peer, theirs, "cost", at_most=1.5, charted=False)
    yield Line(
        work, "s to the last start", [many.last_start_seconds], peer, [few.last_start_seconds]
    )


def postgres(bench: Bench) -> Iterator[Line]:
    """Compare the cost of a job among many with its cost among few."""
    return _jobs(bench, "Postgres")


def redis(bench: Bench) -> Iterator[Line]:
    """Compare the cost of a job among many with its cost among few."""
    return _jobs(bench, "Redis")
