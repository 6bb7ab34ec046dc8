"""Usage: churn.py SECONDS ROUNDS. Makes and ends everything, for a harness that watches for leaks.

After each round it adds the bytes that are allocated to the file `heap`.
"""

import asyncio
import ctypes
import gc
import os
import sys
import threading
import time

import ticklease
import ticklease.aio

URL = os.environ["TICKLEASE_URL"]
NAMESPACE = os.environ.get("TICKLEASE_NAMESPACE")
# Other churners may share the namespace.
KEY, JOB = f"python-key-{os.getpid()}", f"python-job-{os.getpid()}"
PATIENCE = 60


def blocking_round() -> None:
    with ticklease.connect(URL, namespace=NAMESPACE, timeout=20) as client:
        with client.acquire(KEY, wait=PATIENCE) as lease:
            lease.renew()
            lease.save_checkpoint(b"x" * 1024)
            assert not client.try_acquire(KEY)
            try:
                client.acquire(KEY, wait=0.01)
            except ticklease.BusyError:
                pass
            else:
                raise AssertionError("a held key was granted")
            waiter = threading.Thread(target=lambda: client.acquire(KEY, wait=PATIENCE).release())
            waiter.start()
        waiter.join()

        ran = threading.Event()
        job = client.job(JOB, every=0.05, run_on_start=True)
        with job.start(lambda _: ran.set()):
            assert ran.wait(PATIENCE)
        job.try_run(lambda tick: tick.fence)


async def asyncio_round() -> None:
    async with ticklease.aio.connect(URL, namespace=NAMESPACE, timeout=20) as client:

        async def take_and_release() -> None:
            await (await client.acquire(KEY, wait=PATIENCE)).release()

        for delay in (0, 0.001, 0.005):
            cancelled = asyncio.create_task(take_and_release())
            await asyncio.sleep(delay)
            cancelled.cancel()
            await asyncio.wait([cancelled])

        async with await client.acquire(KEY, wait=PATIENCE):
            waiters = [asyncio.create_task(take_and_release()) for _ in range(2)]
            await client.holders(KEY)
            waiters[0].cancel()
        await waiters[1]

        ran = asyncio.Event()

        async def work(tick: ticklease.aio.Tick) -> None:
            ran.set()
            await tick.wait_stopping()

        async with await client.job(JOB, every=0.05, run_on_start=True).start(work):
            await asyncio.wait_for(ran.wait(), PATIENCE)


class Heap(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = (
        ("before", ctypes.c_size_t * 4),
        ("hblkhd", ctypes.c_size_t),
        ("between", ctypes.c_size_t * 2),
        ("uordblks", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


mallinfo2 = ctypes.CDLL(None).mallinfo2
mallinfo2.restype = Heap


def note_heap() -> None:
    gc.collect()
    # The interpreter's cache of attributes keeps up to 4,096 names alive, and fills slowly.
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    heap = mallinfo2()
    with open("heap", "a") as file:
        print(heap.uordblks + heap.hblkhd, file=file)


def main() -> None:
    end, rounds_left = time.monotonic() + float(sys.argv[1]), int(sys.argv[2])
    while rounds_left > 0 or time.monotonic() < end:
        blocking_round()
        asyncio.run(asyncio_round())
        note_heap()
        rounds_left -= 1


if __name__ == "__main__":
    main()
