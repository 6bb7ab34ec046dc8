"""The time from one process's release to the grant of another that is waiting.

`take` takes the key. `wait` waits for it, releases it, and gives `{"at": the time of the grant}`.
`release DELAY` sleeps, and gives `{"at": the time just before the release}`. Both processes read
the same monotonic clock.
"""

from collections.abc import Iterator
from functools import partial
from statistics import median

from ..bench import Bench
from ..results import Line
from ..worker import Worker

# Time for the waiter to be refused, and to start waiting.
SETTLE_SECONDS = 0.02
# redis-py's polling period. Releases are spread evenly over it, so that no phase is favoured.
POLL_SECONDS = 0.1


def _round(holder: Worker, waiter: Worker, count: int) -> float:
    micros = []
    for number in range(count):
        holder.ask("take")
        waiter.send("wait")
        released = holder.ask("release", SETTLE_SECONDS + POLL_SECONDS * (number + 0.5) / count)
        micros.append(float(waiter.receive()["at"] - released["at"]) * 1e6)
    if min(micros) < 0:
        raise RuntimeError(f"{waiter} was granted a key before its release")
    return median(micros)


def release_to_grant(bench: Bench) -> Iterator[Line]:
    """Race a lock that the server wakes, and one that polls."""
    url, rounds = bench.server("Redis").url, {}
    for name in ["ticklease", "python-redis-lock", "redis-py"]:
        pair = bench.worker("Python", name, url), bench.worker("Python", name, url)
        _round(*pair, 3)
        rounds[name] = partial(_round, *pair, bench.pace.handoffs_per_round)
    micros = bench.interleave(rounds)

    work, ours = "Release to a waiter's grant, Redis, Python", micros["ticklease"]
    yield Line(work, "µs", ours, "python-redis-lock", micros["python-redis-lock"], "quicker")
    yield Line(work, "µs", ours, "redis-py Lock", micros["redis-py"], "quicker", 30)
