"""Three replicas that share many jobs, all due at the same instant."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean

from ..bench import Bench
from ..results import Line

REPLICAS = 3
OLD = "release 0.1.0"
FEW, MANY, MOST = 2_000, 20_000, 200_000
# In seconds. The smaller numbers tick more often only so that they are measured sooner.
PERIODS = {FEW: 5, MANY: 15, MOST: 60}
ADDED_PER_SECOND = 50_000


@dataclass(frozen=True)
class Tick:
    """What one tick of every job cost."""

    jobs: int
    missed: int
    repeated: int
    micros_per_job: float
    bytes_per_job: float
    last_start_seconds: float


def _tick(bench: Bench, store: str, size: int, *, old: bool = False) -> Tick:
    """Measure the jobs' second tick: the first creates them. `old` chooses the first release."""
    jobs = size // bench.pace.shrink
    period = max(PERIODS[FEW], PERIODS[size] // bench.pace.shrink)
    with bench.alone():
        server = bench.server(store)
        at = math.ceil(time.time() + 1 + jobs / ADDED_PER_SECOND) + period
        replicas = [
            bench.rust("jobs", server.url, "bench", jobs, period, at, 1, old=old)
            for _ in range(REPLICAS)
        ]
        time.sleep(max(0, at - 0.1 - time.time()))
        before = server.cpu_seconds()
        replies = [replica.receive() for replica in replicas]
        # The time of a Postgres process that is just ending could be missed.
        for replica in replicas:
            replica.wait()
        time.sleep(0.1)
        cpu = server.cpu_seconds() - before + sum(reply["cpu_seconds"] for reply in replies)
    runs = Counter(job for reply in replies for job, _ in reply["runs"])
    if not runs:
        raise RuntimeError(f"none of {jobs} jobs ran on {store}")
    return Tick(
        jobs=jobs,
        missed=jobs - len(runs),
        repeated=runs.total() - len(runs),
        micros_per_job=cpu / len(runs) * 1e6,
        # The first release's worker does not measure it.
        bytes_per_job=math.nan if old else mean(reply["bytes_per_job"] for reply in replies),
        last_start_seconds=max(reply["last_start_seconds"] for reply in replies),
    )


def _cost(work: str, unit: str, ours: float, peer: str, theirs: float, most: float | None) -> Line:
    return Line(work, unit, [ours], peer, [theirs], "cost", at_most=most, charted=False)


def _beside_fewer(work: str, many: Tick, few: Tick) -> Iterator[Line]:
    peer = f"{few.jobs:,} jobs"
    yield Line(work, "ticks run twice", [many.repeated], peer, [few.repeated], at_most=0)
    yield Line(work, "ticks not run", [many.missed], peer, [few.missed], at_most=0)
    yield Line(
        work, "s to the last start", [many.last_start_seconds], peer, [few.last_start_seconds]
    )
    yield _cost(work, "µs of CPU a job", many.micros_per_job, peer, few.micros_per_job, 1.5)


def _jobs(bench: Bench, store: str, most_over_old: float | None) -> Iterator[Line]:
    few, many, most = (_tick(bench, store, size) for size in (FEW, MANY, MOST))
    old, where = _tick(bench, store, MANY, old=True), f"{REPLICAS} replicas, {store}, Rust"

    work = f"{many.jobs:,} jobs due at once, {where}"
    yield from _beside_fewer(work, many, few)
    peer = f"{OLD}, which kept no history"
    yield _cost(
        work, "µs of CPU a job", many.micros_per_job, peer, old.micros_per_job, most_over_old
    )

    work = f"{most.jobs:,} jobs due at once, every minute, {where}"
    yield from _beside_fewer(work, most, many)
    peer = f"{many.jobs:,} jobs"
    yield _cost(work, "bytes of memory a job", most.bytes_per_job, peer, many.bytes_per_job, 1.5)


def postgres(bench: Bench) -> Iterator[Line]:
    """Compare the cost of a job among many with its cost among few."""
    return _jobs(bench, "Postgres", None)


def redis(bench: Bench) -> Iterator[Line]:
    """Compare the cost of a job among many with its cost among few."""
    return _jobs(bench, "Redis", 1.25)
