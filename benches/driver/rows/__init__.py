"""The rows, by the names that `run.py` takes."""

from collections.abc import Callable, Iterator

from ..bench import Bench
from ..results import Line
from . import crash, cycles, handoff, history, hold, jobs, semaphores, ticks, waits

ROWS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    "try-run": waits.try_run,
    "loop": waits.loop,
    "command": waits.command,
    "ticks": ticks.runs_per_tick,
    "crash-postgres": crash.postgres,
    "crash-mysql": crash.mysql,
    "crash-redis": crash.redis,
    "redis-python": cycles.redis_python,
    "redis-go": cycles.redis_go,
    "redis-java": cycles.redis_java,
    "postgres": cycles.postgres,
    "mysql": cycles.mysql,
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
    "pin": cycles.pin,
}
