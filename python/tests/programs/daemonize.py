"""Usage: daemonize.py nothing|files|sockets. Connects, becomes a daemon, and opens those first."""

import asyncio
import atexit
import fcntl
import gc
import os
import signal
import socket
import subprocess
import sys
import traceback

import daemon

import ticklease
from steps import OPTIONS, URL, say, until

# More than the parent had open, so that each of its numbers is used again.
COUNT = 64
IS_LOCKED = """if True:
    import fcntl, sys
    for name in sys.argv[1:]:
        try:
            fcntl.lockf(open(name, "a"), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            continue
        sys.exit(f"{name} is not locked")
"""

old = ticklease.connect(URL, **OPTIONS)
loop = asyncio.new_event_loop()
old_aio = loop.run_until_complete(ticklease.aio.connect(URL, **OPTIONS))
loop.close()
lease, job = old.acquire("parent", ttl=3600), old.job("j", every=0.05)
running = old.job("parents", every=0.05).start(lambda _: None)


def open_files() -> None:
    files = [os.open(f"file-{number}", os.O_RDWR | os.O_CREAT) for number in range(COUNT)]
    for file in files:
        os.write(file, b"the host's")
        os.lseek(file, 0, os.SEEK_SET)
        fcntl.lockf(file, fcntl.LOCK_EX)

    def check() -> None:
        assert {os.read(file, 100) for file in files} == {b"the host's"}
        names = [f"file-{number}" for number in range(COUNT)]
        subprocess.run([sys.executable, "-c", IS_LOCKED, *names], check=True)

    checks.append(check)


def open_sockets() -> None:
    ends = [end for _ in range(COUNT // 2) for end in socket.socketpair()]
    for end in ends:
        end.setblocking(False)
        end.send(b"the host's")

    def check() -> None:
        assert {end.recv(100) for end in ends} == {b"the host's"}
        for end in ends:
            end.close()

    checks.append(check)


def work() -> None:
    global lease, running
    {"nothing": list, "files": open_files, "sockets": open_sockets}[sys.argv[1]]()
    assert not lease.release()
    running.stop()
    del lease, running
    gc.collect()
    assert job.wait_tick().finish()
    assert asyncio.run(old_aio.holders("parent"))
    with ticklease.connect(URL, **OPTIONS) as new, new.acquire("child", ttl=3):
        assert old.try_acquire("child").reason == "busy"
        until(lambda: new.metrics().renewals)
    if (pid := os.fork()) == 0:
        signal.alarm(60)
        os._exit(not old.acquire("grandchild").release())
    assert os.waitpid(pid, 0)[1] == 0
    old.close()
    asyncio.run(old_aio.close())
    for check in checks:
        check()


checks = []
streams = {"stdout": sys.stdout, "stderr": sys.stderr}
with daemon.DaemonContext(detach_process=True, working_directory=os.getcwd(), **streams):
    # The test cannot reach a daemon, so one that hangs must end by itself.
    signal.alarm(60)
    try:
        work()
        atexit.register(say, "ended well")
    except BaseException:
        traceback.print_exc()
        say("ended badly")
