"""What a user waits for at each tick, with the store across a network.

`runs REPLICAS PERIOD TICKS` has that many clients take turns to try a job, one try a tick. It gives
the start and the end of each try that won, as `{"spans": [[start, end], ...]}`.
`loop PERIOD TICKS` runs a job's loop for so long, and gives each tick's time and its work's start
in the same way. The times are seconds since the Unix epoch.
"""

import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from statistics import median

from ..bench import Bench
from ..proxy import DELAY_SECONDS, Proxy
from ..results import Line
from ..worker import PATIENCE_SECONDS, Worker

WHERE = f"Postgres {DELAY_SECONDS * 1000:g} ms away"
TRY_PERIOD_SECONDS = 0.05
LOOP_PERIOD_SECONDS = 1
LOOP_REPLICAS = 3
COMMAND_PERIOD_SECONDS = 0.25

# Milliseconds and round trips.
Cost = tuple[float, float]


def _costs(proxy: Proxy, spans: Iterable[Sequence[float]]) -> list[Cost]:
    return [((end - start) * 1000, proxy.round_trips(start, end)) for start, end in spans]


def _apart(costs: Sequence[Cost]) -> tuple[list[float], list[float]]:
    if not costs:
        raise RuntimeError("no tick was won")
    return [millis for millis, _ in costs], [trips for _, trips in costs]


def _tries(proxy: Proxy, worker: Worker, replicas: int, count: int) -> Cost:
    spans = worker.ask("runs", replicas, TRY_PERIOD_SECONDS, count)["spans"]
    millis, trips = _apart(_costs(proxy, spans))
    return median(millis), median(trips)


def try_run(bench: Bench) -> Iterator[Line]:
    """Race ShedLock through a tick that is won, whose work is empty."""
    server, peer = bench.server("Postgres"), "ShedLock JDBC"
    proxies = {name: bench.proxy(server) for name in ("ticklease", "shedlock-jdbc")}
    workers = {name: bench.worker("Java", name, proxy.url) for name, proxy in proxies.items()}
    for replicas, last in [(1, "this replica"), (2, "another replica")]:
        rounds = {
            name: partial(_tries, proxies[name], worker, replicas, bench.pace.tries_per_round)
            for name, worker in workers.items()
        }
        for warm_up in rounds.values():
            warm_up()
        (millis, trips), (its_millis, its_trips) = map(_apart, bench.interleave(rounds).values())
        work, is_alone = f"A won `try_run`, after {last} ran the last tick, {WHERE}", replicas == 1
        yield Line(work, "round trips", trips, peer, its_trips, at_most=2 if is_alone else None)
        yield Line(work, "ms", millis, peer, its_millis, "cost", at_most=1 if is_alone else None)


def loop(bench: Bench) -> Iterator[Line]:
    """Time the start of the work on whichever replica wins."""
    server = bench.server("Postgres")
    proxies = [bench.proxy(server) for _ in range(LOOP_REPLICAS)]
    workers = {proxy: bench.worker("Python", "ticklease", proxy.url) for proxy in proxies}
    for worker in workers.values():
        worker.send("loop", LOOP_PERIOD_SECONDS, bench.pace.ticks + 1)
    won = sorted(
        ((span, proxy) for proxy, worker in workers.items() for span in worker.receive()["spans"]),
        key=lambda run: run[0],
    )
    # The first tick can come while the loops are still starting.
    millis, trips = _apart([cost for span, proxy in won[1:] for cost in _costs(proxy, [span])])
    work = f"From a loop's tick to its work, {LOOP_REPLICAS} replicas, {WHERE}"
    yield Line(work, "round trips", trips, at_most=1)
    yield Line(work, "ms", millis)


def command(bench: Bench) -> Iterator[Line]:
    """Time `ticklease tick`, from its start to its exit."""
    proxy = bench.proxy(bench.server("Postgres"))
    words = f"tick job --every {COMMAND_PERIOD_SECONDS * 1000:.0f}ms --url {proxy.url} -- echo ran"

    def run() -> tuple[float, float]:
        time.sleep(COMMAND_PERIOD_SECONDS * 1.1 - time.time() % COMMAND_PERIOD_SECONDS)
        start = time.time()
        output = subprocess.check_output(
            [bench.build.release / "ticklease", *words.split()], timeout=PATIENCE_SECONDS
        )
        end = time.time()
        if b"ran" not in output:
            raise RuntimeError("`ticklease tick` skipped a tick that nobody else wanted")
        return start, end

    # The first run creates the schema.
    run()
    millis, trips = _apart(_costs(proxy, [run() for _ in range(bench.pace.tries_per_round)]))
    work = f"`ticklease tick`, the whole process, {WHERE}"
    yield Line(work, "round trips", trips, at_most=6)
    yield Line(work, "ms", millis)
