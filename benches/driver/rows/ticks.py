"""How often a short job runs when five replicas' timers fire at different times.

`ticks FIRST PERIOD TICKS WORK OFFSET...` runs a replica, with a connection of its own, for each
offset. Each tries the job `OFFSET` seconds after each tick. It gives the tick of each run,
as `{"runs": [0, 0, 1, ...]}`.
"""

import math
import time
from collections.abc import Iterator

from ..bench import Bench
from ..results import Line

PERIOD_SECONDS = 1
WORK_SECONDS = 0.02
OFFSETS_SECONDS = [0.1, 0.25, 0.4, 0.55, 0.7]
CONNECT_SECONDS = 4


def runs_per_tick(bench: Bench) -> Iterator[Line]:
    """Count the runs. Nothing is timed, so all the contenders go at once."""
    redis, postgres = bench.server("Redis").url, bench.server("Postgres").url
    races = [
        ("Redis", "Python", redis, {"redis-py": "redis-py Lock"}),
        ("Postgres", "Python", postgres, {"advisory": "advisory lock"}),
        (
            "Postgres",
            "Java",
            postgres,
            {
                "shedlock-jdbc": "ShedLock JDBC",
                "shedlock-jdbc-lingering": "ShedLock JDBC, `lockAtLeastFor` 90% of the period",
            },
        ),
    ]
    workers = {
        (store, language, name): bench.worker(language, name, url)
        for store, language, url, peers in races
        for name in ["ticklease", *peers]
    }
    first, count = math.ceil(time.time()) + CONNECT_SECONDS, bench.pace.ticks
    for worker in workers.values():
        worker.send("ticks", first, PERIOD_SECONDS, count, WORK_SECONDS, *OFFSETS_SECONDS)
    runs = {key: worker.receive()["runs"] for key, worker in workers.items()}

    for store, language, _, peers in races:
        work = f"{len(OFFSETS_SECONDS)} staggered replicas, {store}, {language}"
        # The mean, since a median would hide one tick that ran twice.
        ours = [len(runs[store, language, "ticklease"]) / count]
        if ours == [1] and len(set(runs[store, language, "ticklease"])) != count:
            raise RuntimeError(f"{work}: one tick ran twice, and another not at all")
        for name, peer in peers.items():
            theirs = [len(runs[store, language, name]) / count]
            yield Line(work, "per tick", ours, peer, theirs, at_least=1, at_most=1)
