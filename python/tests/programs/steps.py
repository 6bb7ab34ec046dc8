"""What the programs share: their store, and waits for the test."""

import os
import time
from collections.abc import Callable

URL, NAMESPACE = os.environ["TICKLEASE_URL"], os.environ["TICKLEASE_NAMESPACE"]
OPTIONS = {"namespace": NAMESPACE, "timeout": 60}


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def say(*words: object) -> None:
    """Print a line in one write, so that those of several processes do not mix."""
    os.write(1, f"{' '.join(map(str, words))}\n".encode())


def pause(step: str) -> None:
    """Wait for the end of the test's `paused_at(step)`."""
    say(step)
    until(lambda: os.path.exists(step))
