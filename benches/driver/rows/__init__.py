"""The rows, by the names that `run.py` takes."""

from collections.abc import Callable, Iterator

from ..bench import Bench
from ..results import Line
from . import cycles, handoff, history, hold, jobs, semaphores, ticks

ROWS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    "ticks": ticks.runs_per_tick,
    "redis-python": cycles.redis_python,
    "redis-go": cycles.redis_go,
    "redis-java": cycles.redis_java,
    "postgres": cycles.postgres,
    "etcd": cycles.etcd,
    "mongodb": cycles.mongodb,
    "handoff": handoff.release_to_grant,
    "semaphore": semaphores.semaphore,
    "fair-lock": semaphores.fair_lock,
    "hold-peers": hold.beside_peers,
    "hold-redis": hold.redis,
    "hold-postgres": hold.postgres,
    "hold-etcd": hold.etcd,
    "hold-mongodb": hold.mongodb,
    "jobs-postgres": jobs.postgres,
    "jobs-redis": jobs.redis,
    "history-postgres": history.postgres,
    "history-redis": history.redis,
    "memory": cycles.memory,
}
