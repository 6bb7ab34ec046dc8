"""Usage: busy_fork.py connect|call work|linger. Forks while a thread waits for a locked file."""

import contextlib
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import ticklease
from steps import OPTIONS, URL, pause, say, until


def has_the_file_open() -> bool:
    for number in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/self/fd/{number}").endswith("app.db"):
                return True
    return False


def run(client: ticklease.Client, name: str) -> ticklease.Client:
    assert client.job(name, every="3000d").try_run(lambda _: None)
    return client


def child() -> None:
    signal.alarm(120)
    if sys.argv[2] == "linger":
        say("child", os.getpid())
        signal.pause()
    with early or ticklease.connect(URL, **OPTIONS) as client:
        run(client, "child-before")
        pause("the child has written")
        run(client, "child-after")
        pause("the child has written again")


early = ticklease.connect(URL, **OPTIONS) if sys.argv[1] == "call" else None
pause("ready")
waiting = ThreadPoolExecutor().submit(
    lambda: run(early or ticklease.connect(URL, **OPTIONS), "parent")
)
until(has_the_file_open)
# Nothing shows from outside that the thread has reached the lock. A fork before then must work too.
time.sleep(0.3)
assert not waiting.done(), waiting.result()
began = time.monotonic()
if (pid := os.fork()) == 0:
    child()
    os._exit(0)
say("forked", time.monotonic() - began)
with waiting.result():
    pause("the parent has written")
say("the parent has closed")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
