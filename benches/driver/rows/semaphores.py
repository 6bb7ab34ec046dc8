"""A semaphore of three permits and a fair lock on Redis, alone and with a queue.

`queue CALLERS SECONDS` is `cycle` with every caller on one key, for which they wait.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import redis

from ..bench import Bench
from ..results import Line
from ..worker import Worker

FEW, MANY = 50, 500
# Each kind's permits, and its name in Redisson.
KINDS = {"semaphore": (3, "expirable semaphore"), "fair-lock": (1, "fair lock")}


@dataclass(frozen=True)
class Round:
    """The grants of a second, and what the server did for each."""

    rate: float
    scripts: float
    bytes: float


def _work_so_far(url: str) -> tuple[int, int]:
    with redis.Redis.from_url(url) as server:
        calls, stats = server.info("commandstats"), server.info("stats")
    assert isinstance(calls, dict)
    assert isinstance(stats, dict)
    scripts = sum(it["calls"] for name, it in calls.items() if name.startswith("cmdstat_eval"))
    return scripts, stats["total_net_input_bytes"] + stats["total_net_output_bytes"]


def _round(url: str, worker: Worker, command: str, callers: int, seconds: float) -> Round:
    before = _work_so_far(url)
    reply = worker.ask(command, callers, seconds)
    scripts, size = (now - then for now, then in zip(_work_so_far(url), before, strict=True))
    grants = reply["cycles"]
    return Round(grants / reply["seconds"], scripts / grants, size / grants)


def _measure(bench: Bench, kind: str) -> Iterator[Line]:
    (permits, name), pace = KINDS[kind], bench.pace
    url, peer = bench.server("Redis").url, f"Redisson's {name}"
    workers = [bench.worker("Java", f"{it}-{kind}", url) for it in ("ticklease", "redisson")]
    for worker in workers:
        worker.ask("cycle", 8, pace.jvm_warm_up_seconds)

    def race(among: list[Worker], command: str, callers: int, seconds: float) -> list[list[Round]]:
        rounds = {it: partial(_round, url, it, command, callers, seconds) for it in among}
        return list(bench.interleave(rounds).values())

    title = f"{kind.replace('-', ' ').capitalize()}, Redis, Java"
    work, (ours, theirs) = f"{title}, 1 caller", race(workers, "cycle", 1, pace.round_seconds)
    yield Line(
        work, "cycles/s", [it.rate for it in ours], peer, [it.rate for it in theirs], "speed"
    )
    # Rounded, since a first cycle is dearer.
    trips = [[round(it.scripts, 1) for it in rounds] for rounds in (ours, theirs)]
    yield Line(work, "round trips", trips[0], peer, trips[1], at_most=3)

    few = race(workers[:1], "queue", FEW + permits, pace.round_seconds)
    # Longer, so that filling and draining the queue are a small part.
    many = race(workers, "queue", MANY + permits, pace.round_seconds * 3)
    work, rates = f"{title}, {MANY} waiters", [[it.rate for it in rounds] for rounds in many]
    yield Line(work, "grants/s", rates[0], peer, rates[1], "speed")
    for field in ("scripts", "bytes"):
        short, long, peers = (
            [getattr(it, field) for it in rounds] for rounds in (few[0], many[0], many[1])
        )
        unit, beside = f"{field} a grant", f"the same with {FEW}"
        yield Line(work, unit, long, beside, short, "cost", at_most=2, charted=False)
        yield Line(work, unit, long, peer, peers)


def semaphore(bench: Bench) -> Iterator[Line]:
    """Race Redisson's semaphore whose permits expire."""
    return _measure(bench, "semaphore")


def fair_lock(bench: Bench) -> Iterator[Line]:
    """Race Redisson's fair lock."""
    return _measure(bench, "fair-lock")
