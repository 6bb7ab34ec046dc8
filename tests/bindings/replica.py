"""One replica of the job "shared", which replicas in the other languages run too."""

import os
import signal
import sys
import threading
from pathlib import Path

import ticklease


def count(tick: ticklease.Tick) -> None:
    counter = int(tick.checkpoint or 0) + 1
    tick.save_checkpoint(b"%d" % counter)
    with open("ticks", "ab", buffering=0) as ticks:
        ticks.write(b"python %d %d\n" % (tick.at.timestamp(), counter))
    if Path("hang-python").exists():
        Path("hanging-python").touch()
        threading.Event().wait()


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    url, namespace = os.environ["TICKLEASE_URL"], os.environ["TICKLEASE_NAMESPACE"]
    with ticklease.connect(url, namespace=namespace) as client:
        client.job("shared", every=1, ttl=3).run(count)


if __name__ == "__main__":
    main()
