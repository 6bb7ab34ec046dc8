"""The Python worker. `benches/driver/worker.py` describes the protocol."""

import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import psutil
from locks import CONTENDERS, Contender, Lock

TTL_SECONDS = 30


def _reply(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


class Commands:
    """A method for each command."""

    def __init__(self, connect: Callable[[int], Contender]) -> None:
        self._connect = connect
        self._contender = connect(TTL_SECONDS)

    @cached_property
    def _lock(self) -> Lock:
        return self._contender.lock("handoff")

    def cycle(self, callers: float, seconds: float) -> None:
        """Count cycles."""
        if callers != 1:
            raise ValueError("Python is measured from one thread")
        cycle, clock, cycles = self._contender.cycle("key-0"), time.perf_counter, 0
        start = clock()
        end = start + seconds
        while clock() < end:
            cycle()
            cycles += 1
        _reply(cycles=cycles, seconds=clock() - start)

    def ticks(
        self, first: float, period: float, count: float, work: float, *offsets: float
    ) -> None:
        """Run staggered replicas."""
        runs = []

        def run() -> None:
            runs.append(int((time.time() - first) // period))
            time.sleep(work)

        def replica(offset: float) -> None:
            attempt = self._connect(TTL_SECONDS).job(period, run)
            for tick in range(int(count)):
                time.sleep(max(0, first + tick * period + offset - time.time()))
                attempt()

        with ThreadPoolExecutor(len(offsets)) as pool:
            list(pool.map(replica, offsets))
        _reply(runs=runs)

    def loop(self, period: float, count: float) -> None:
        """Note when the work of each tick starts."""
        spans = []
        stop = self._contender.loop(period, lambda tick: spans.append([tick, time.time()]))
        time.sleep(period * count)
        stop()
        _reply(spans=spans)

    def take(self) -> None:
        """Take the key that is handed off."""
        if not self._lock.acquire(blocking=False):
            raise RuntimeError("the key is busy")
        _reply()

    def release(self, delay: float) -> None:
        """Hand it off."""
        time.sleep(delay)
        at = time.monotonic()
        self._lock.release()
        # The reply wakes the driver, which must not take a core from the waiter.
        time.sleep(0.005)
        _reply(at=at)

    def wait(self) -> None:
        """Wait for it."""
        if not self._lock.acquire(blocking=True):
            raise RuntimeError("the wait ended with no grant")
        at = time.monotonic()
        self._lock.release()
        _reply(at=at)

    def hold(self, count: float, ttl: float, seconds: float) -> None:
        """Hold many keys."""
        contender, process = self._connect(int(ttl)), psutil.Process()
        before = process.memory_info().rss
        held = [contender.hold(f"key-{number}") for number in range(int(count))]
        # Kept, since ticklease warns of each lease that is collected.
        self._held = held
        _reply(holding=len(held))
        cpu = time.process_time()
        time.sleep(seconds)
        _reply(
            cpu_share=(time.process_time() - cpu) / seconds,
            bytes_per_lease=(process.memory_info().rss - before) / count,
            lost=sum(not is_held() for is_held in held),
        )


def main(contender: str, url: str) -> None:
    """Run commands until the input ends."""
    commands = Commands(partial(CONTENDERS[contender], url))
    _reply()
    for line in sys.stdin:
        name, *numbers = line.split()
        getattr(commands, name)(*map(float, numbers))


if __name__ == "__main__":
    main(*sys.argv[1:])
