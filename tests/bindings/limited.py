"""Python's part in limited.rs, which says what the work does."""

import os
import signal
import time
from pathlib import Path

import ticklease

HOLD = Path("hold")


def note(event: str, tick: ticklease.Tick) -> None:
    with open("runs", "ab", buffering=0) as runs:
        runs.write(f"{event} python {tick.key}\n".encode())


def work(tick: ticklease.Tick) -> None:
    note("start", tick)
    time.sleep(0.01)
    if HOLD.exists():
        note("held", tick)
        while HOLD.exists():
            time.sleep(0.01)
    note("end", tick)


def main() -> None:
    url, namespace = os.environ["TICKLEASE_URL"], os.environ["TICKLEASE_NAMESPACE"]
    with ticklease.connect(url, namespace=namespace) as client, client.scheduler(8) as scheduler:
        slots = client.semaphore("slots", permits=3)
        for n in range(200):
            job = client.job(
                f"job-{n}", every="3000d", limit=slots, run_on_start=True, attempts=2, ttl=15
            )
            scheduler.add(job, work)
        signal.pause()


if __name__ == "__main__":
    main()
