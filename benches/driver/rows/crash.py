"""The time from a holder's `kill -9` to a waiter's grant, with `release=disconnect`.

It uses the commands of `handoff`.
"""

import time
from collections.abc import Iterator

from ..bench import Bench
from ..results import Line

# Time for the waiter's polling to slow down. The kills are spread evenly over a second after that.
SETTLE_SECONDS = 0.5


def _kill_to_grant(bench: Bench, store: str) -> Iterator[Line]:
    url, kills = f"{bench.server(store).url}?release=disconnect", bench.pace.kills
    waiter, millis = bench.worker("Python", "ticklease", url), []
    for number in range(kills):
        holder = bench.worker("Python", "ticklease", url)
        holder.ask("take")
        waiter.send("wait")
        time.sleep(SETTLE_SECONDS + (number + 0.5) / kills)
        killed = time.monotonic()
        holder.stop()
        millis.append(float(waiter.receive()["at"] - killed) * 1000)
    if min(millis) < 0:
        raise RuntimeError(f"{waiter} was granted a key while its holder was alive")
    yield Line(f"From `kill -9` to a waiter's grant, {store}, Python", "ms", millis, at_most=250)


def postgres(bench: Bench) -> Iterator[Line]:
    """Kill holders on Postgres."""
    return _kill_to_grant(bench, "Postgres")


def mysql(bench: Bench) -> Iterator[Line]:
    """Kill holders on MySQL."""
    return _kill_to_grant(bench, "MySQL")


def redis(bench: Bench) -> Iterator[Line]:
    """Kill holders on Redis."""
    return _kill_to_grant(bench, "Redis")
