"""One process that holds many leases and renews them.

`hold LEASES TTL SECONDS` gives `{"holding": n}` once all are taken, and later `lost`,
`bytes_per_lease` and `cpu_share`.
"""

import time
from collections.abc import Iterator

from ..bench import Bench
from ..results import Line
from ..servers import Server
from ..worker import PATIENCE_SECONDS, Worker

TTL_SECONDS = 30
PEER_LEASES = 1000
PEER_TTL_SECONDS = 10
# The unit of each figure, and its target.
TARGETS = {"lost": 0, "connections": 4, "bytes a lease": 2048, "% of a core": 5}


def _watch(server: Server, worker: Worker) -> dict[str, float]:
    worker.receive()
    # Renewals open connections of their own, so one count at the start would be too low.
    counts, deadline = [server.connections_of(worker.pid)], time.monotonic() + PATIENCE_SECONDS
    while (reply := worker.poll(0.5)) is None:
        if time.monotonic() > deadline:
            raise TimeoutError(f"{worker} did not answer")
        counts.append(server.connections_of(worker.pid))
    return {
        "lost": reply["lost"],
        "connections": max(counts),
        "bytes a lease": reply["bytes_per_lease"],
        "% of a core": reply["cpu_share"] * 100,
    }


def _ours(bench: Bench, store: str, leases: int, *no_target: str) -> Iterator[Line]:
    leases //= bench.pace.shrink
    # Half a second more, so that the last renewal is inside the time whose CPU is counted.
    seconds = TTL_SECONDS * bench.pace.hold_ttls + 0.5
    server = bench.server(store)
    figures = _watch(server, bench.rust("hold", server.url, leases, TTL_SECONDS, seconds))
    work = f"Holding {leases:,} leases, {TTL_SECONDS} s TTL, {store}, Rust"
    for unit, target in TARGETS.items():
        yield Line(work, unit, [figures[unit]], at_most=None if unit in no_target else target)


def beside_peers(bench: Bench) -> Iterator[Line]:
    """Hold a number that the peers can take, from their language."""
    peers = ["tooz", "python-redis-lock"]
    leases, figures = PEER_LEASES // bench.pace.shrink, {}
    for name in ["ticklease", *peers]:
        with bench.alone():
            server = bench.server("Redis")
            worker = bench.worker("Python", name, server.url)
            worker.send("hold", leases, PEER_TTL_SECONDS, PEER_TTL_SECONDS * bench.pace.hold_ttls)
            figures[name] = _watch(server, worker)
    work = f"Holding {leases:,} leases, {PEER_TTL_SECONDS} s TTL, Redis, Python"
    for peer in peers:
        for unit, target in [("lost", 0), ("% of a core", None)]:
            ours, theirs = figures["ticklease"][unit], figures[peer][unit]
            yield Line(work, unit, [ours], peer, [theirs], at_most=target)


def redis(bench: Bench) -> Iterator[Line]:
    """Hold 100,000."""
    return _ours(bench, "Redis", 100_000)


def postgres(bench: Bench) -> Iterator[Line]:
    """Hold 100,000."""
    return _ours(bench, "Postgres", 100_000, "% of a core")


def etcd(bench: Bench) -> Iterator[Line]:
    """Hold 10,000."""
    return _ours(bench, "etcd", 10_000)


def mongodb(bench: Bench) -> Iterator[Line]:
    """Hold 10,000."""
    return _ours(bench, "MongoDB", 10_000, "connections", "% of a core")
