"""Usage: daemon_threads.py CASE. Exits while daemon threads are in and out of the native module."""

import asyncio
import atexit
import contextlib
import gc
import logging
import sys
import threading
import time
import types
from collections.abc import Callable, Iterator

import ticklease
from steps import OPTIONS, URL

client = ticklease.connect(URL, **OPTIONS)
under_way = threading.Event()


class SlowExit:
    """Gives each thread the time to ask for the GIL once the interpreter is exiting."""

    def __del__(self, sleep: Callable[[float], None] = time.sleep) -> None:
        sleep(0.1)


def linger() -> None:
    under_way.set()
    while True:
        time.sleep(0.001)


def repeat(call: Callable[[], object], threads: int = 4) -> None:
    def loop() -> None:
        while True:
            with contextlib.suppress(ticklease.Error, TypeError):
                call()

    for _ in range(threads):
        threading.Thread(target=loop, daemon=True).start()


def errors() -> None:
    sys.setswitchinterval(1e-6)
    repeat(lambda: (under_way.set(), client.try_acquire([])))
    repeat(lambda: client.job("j"))


def asyncio_errors() -> None:
    async def fail() -> None:
        theirs = await ticklease.aio.connect(URL, **OPTIONS)
        while True:
            await asyncio.gather(*(theirs.release("") for _ in range(50)), return_exceptions=True)
            under_way.set()

    sys.setswitchinterval(1e-6)
    repeat(lambda: asyncio.run(fail()))


def an_index() -> None:
    class Limit(float):
        def __index__(self) -> int:
            return linger() or 1

    repeat(lambda: client.holders(limit=Limit(1)))


def an_id() -> None:
    class Id(list[int]):
        def __iter__(self) -> Iterator[int]:
            return linger() or iter([])

    ledger = client.ledger("l")
    ledger.put("target", b"id")
    repeat(lambda: ledger.sweep(lambda _: ticklease.Verdict.alive([Id()])), threads=1)


def a_finalizer() -> None:
    class Cycle:
        def __del__(self) -> None:
            # The main thread can set off the collection too, and must go on to exit.
            if not under_way.is_set() and threading.current_thread().daemon:
                linger()

    def collect_in_a_call() -> None:
        gc.collect()
        cycle = Cycle()
        cycle.itself = cycle
        del cycle
        # Nothing but the native module makes an object that counts towards a collection.
        kept = []
        for _ in range(2 * gc.get_threshold()[0]):
            kept.append(keys())
        gc.disable()
        linger()

    lease = client.acquire("k")
    keys = lease._native.keys
    repeat(lambda: lease and collect_in_a_call(), threads=1)


def a_traceback() -> None:
    def write_for_a_while(record: logging.LogRecord) -> bool:
        if record.exc_info:
            under_way.set()
            end = time.monotonic() + 0.7
            while time.monotonic() < end:
                print(file=sys.stderr, flush=True)
        return False

    # Unlike that of `python -u`, an ordinary stderr has a lock.
    sys.stderr = open(2, "w", closefd=False)  # noqa: SIM115
    # Its flush would wait for the lock. A record can just as well begin after that flush.
    atexit.unregister(logging.shutdown)
    logging.getLogger("ticklease").addFilter(write_for_a_while)
    client.job("j", every="3000d", run_on_start=True).start(lambda _: 1 / 0)


# The threads keep this module's names alive, but not those of another.
sys.modules["slow_exit"] = types.ModuleType("slow_exit")
sys.modules["slow_exit"].delay = SlowExit()
globals()[sys.argv[1]]()
assert under_way.wait(60)
