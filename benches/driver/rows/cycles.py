"""Cycles of one acquire and one release, each caller on a key of its own.

`cycle CALLERS SECONDS` gives `{"cycles": n, "seconds": s}`.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from ..bench import Bench
from ..results import Line
from ..worker import Reply, Worker

OURS = "ticklease"
RATE = "cycles/s"
MANY = 64


def _rate(reply: Reply) -> float:
    return float(reply["cycles"] / reply["seconds"])


def _round(bench: Bench, worker: Worker, callers: int) -> float:
    return _rate(worker.ask("cycle", callers, bench.pace.round_seconds))


def _warm(bench: Bench, language: str, contender: str, url: str) -> Worker:
    worker = bench.worker(language, contender, url)
    if language == "Java":
        # The compiler goes by counts of calls, which many callers reach sooner than one.
        for callers in (8, 1, 8, 1):
            worker.ask("cycle", callers, bench.pace.jvm_warm_up_seconds / 4)
    return worker


def _field(bench: Bench, language: str, url: str, *peers: str) -> dict[str, Worker]:
    return {name: _warm(bench, language, name, url) for name in (OURS, *peers)}


def _race(bench: Bench, workers: Mapping[str, Worker], callers: int) -> dict[str, list[float]]:
    for worker in workers.values():
        worker.ask("cycle", callers, bench.pace.warm_up_seconds)
    return bench.interleave(
        {name: partial(_round, bench, worker, callers) for name, worker in workers.items()}
    )


def _speed(
    work: str, rates: Mapping[str, list[float]], contender: str, peer: str, target: float | None
) -> Line:
    return Line(work, RATE, rates[OURS], peer, rates[contender], "speed", at_least=target)


def _micros(rates: list[float]) -> list[float]:
    return [1e6 / rate for rate in rates]


def redis_python(bench: Bench) -> Iterator[Line]:
    """Race redis-py from one thread."""
    url = bench.server("Redis").url
    rates = _race(bench, _field(bench, "Python", url, "redis-py", "redis-py-unpooled"), 1)
    work = "Redis cycle, Python, 1 caller"
    yield _speed(work, rates, "redis-py", "redis-py Lock", 1.25)
    yield _speed(work, rates, "redis-py-unpooled", "redis-py Lock, no pool", None)


def _redis(
    bench: Bench, language: str, peer: str, alone: float, together: float | None
) -> Iterator[Line]:
    workers = _field(bench, language, bench.server("Redis").url, peer.lower())
    for callers, label, target in [(1, "1 caller", alone), (MANY, f"{MANY} callers", together)]:
        rates = _race(bench, workers, callers)
        yield _speed(f"Redis cycle, {language}, {label}", rates, peer.lower(), peer, target)


def redis_go(bench: Bench) -> Iterator[Line]:
    """Race redsync."""
    return _redis(bench, "Go", "redsync", 0.9, None)


def redis_java(bench: Bench) -> Iterator[Line]:
    """Race Redisson."""
    return _redis(bench, "Java", "Redisson", 0.8, 1.5)


def postgres(bench: Bench) -> Iterator[Line]:
    """Race ShedLock, and the least that a durable lock can do."""
    workers = _field(bench, "Java", bench.server("Postgres").url, "shedlock-jdbc", "bare")
    shedlock, bare = "ShedLock JDBC", "two bare statements"

    work, rates = "Postgres cycle, Java, 1 caller", _race(bench, workers, 1)
    yield _speed(work, rates, "shedlock-jdbc", shedlock, 1)
    yield _speed(work, rates, "bare", bare, None)

    work, rates = f"Postgres cycle, Java, {MANY} callers", _race(bench, workers, MANY)
    yield _speed(work, rates, "shedlock-jdbc", shedlock, 4)
    yield _speed(work, rates, "bare", bare, None)


def mysql(bench: Bench) -> Iterator[Line]:
    """Race ShedLock."""
    rates = _race(bench, _field(bench, "Java", bench.server("MySQL").url, "shedlock-jdbc"), 1)
    yield _speed("MySQL cycle, Java, 1 caller", rates, "shedlock-jdbc", "ShedLock JDBC", 0.9)


def etcd(bench: Bench) -> Iterator[Line]:
    """Race etcd's own mutex, and tooz."""
    url = bench.server("etcd").url
    rates = _race(bench, _field(bench, "Go", url, "etcd"), 1)
    yield _speed("etcd cycle, Go, 1 caller", rates, "etcd", "concurrency.Mutex", None)
    rates = _race(bench, _field(bench, "Python", url, "tooz"), 1)
    yield _speed("etcd cycle, Python, 1 caller", rates, "tooz", "tooz", 3)


def mongodb(bench: Bench) -> Iterator[Line]:
    """Race ShedLock."""
    rates = _race(bench, _field(bench, "Java", bench.server("MongoDB").url, "shedlock-mongo"), 1)
    yield _speed("MongoDB cycle, Java, 1 caller", rates, "shedlock-mongo", "ShedLock MongoDB", 1)


def memory(bench: Bench) -> Iterator[Line]:
    """Find what each binding adds to Rust's time, where there is no store to wait for."""
    url, targets = "memory://", {"C": None, "Go": None, "Python": None, "Java": 5}
    workers = {language: _warm(bench, language, OURS, url) for language in targets}
    for worker in workers.values():
        worker.ask("cycle", 1, bench.pace.warm_up_seconds)

    def rust() -> float:
        worker = bench.rust("cycle", url, 1, bench.pace.round_seconds)
        worker.wait()
        return _rate(worker.receive())

    rounds: dict[str, Callable[[], float]] = {"Rust": rust}
    rounds |= {name: partial(_round, bench, worker, 1) for name, worker in workers.items()}
    rates = bench.interleave(rounds)
    for language, target in targets.items():
        ours, theirs = _micros(rates[language]), _micros(rates["Rust"])
        work = f"`{url}` cycle, {language}"
        yield Line(work, "µs", ours, "the same from Rust", theirs, "added", at_most=target)


def pin(bench: Bench) -> Iterator[Line]:
    """Pin a ledger's record and end the pin, where there is no store to wait for."""
    rates = _race(bench, {OURS: bench.worker("Go", "ticklease-pin", "memory://")}, 1)
    yield Line("A pin and its end on `memory://`, Go", "µs", _micros(rates[OURS]), at_most=15)
