"""Usage: many_greenlets.py CASE. Waits under gevent."""

import os
import resource
import sys

import gevent
from gevent import event, monkey

monkey.patch_all()

import ticklease  # noqa: E402
from steps import OPTIONS, URL, until  # noqa: E402


def allow_files(count: int) -> None:
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (count, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )


def many_files() -> None:
    allow_files(2048)
    for _ in range(1100):
        os.open(os.devnull, os.O_RDONLY)
    ticks = []
    running = gevent.spawn(client.job("j", every=0.05).run, ticks.append)
    until(lambda: len(ticks) >= 3 or running.ready())
    assert not running.ready(), running.get()


def many_waiters() -> None:
    allow_files(1024)
    with client.acquire("k", ttl=3600) as lease:
        waiters = [gevent.spawn(lease.wait_lost) for _ in range(600)]
        gevent.idle()
    assert [waiter.get() for waiter in waiters] == [True] * 600


def a_killed_waiter() -> None:
    def acquire() -> BaseException:
        try:
            client.acquire("k", ttl=3600)
        except BaseException as failure:
            return failure
        raise AssertionError("the kill came too late")

    waiter = gevent.spawn(acquire)
    gevent.sleep(0)
    # The hub stands still, so the grant is made and not delivered.
    monkey.get_original("time", "sleep")(0.2)
    waiter.kill()
    assert waiter.value.__traceback__
    until(lambda: not client.holders())


def a_killed_loop() -> None:
    greenlets = []

    def stand_in(task: object) -> bool:
        greenlets.append(gevent.getcurrent())
        return event.Event().wait()

    ticklease.Running._start_next = stand_in
    running = gevent.spawn(client.job("j", every=0.05).run, print)
    until(lambda: greenlets)
    gevent.kill(greenlets[0])
    running.join()
    assert isinstance(running.exception, ticklease.CancelledError), running.exception


def a_fork() -> None:
    def wait() -> object:
        try:
            return lease.wait_lost()
        except ticklease.ClosedError as error:
            return error

    with client.acquire("k", ttl=3600) as lease, client.job("j", every="3000d").start(print):
        waiter = gevent.spawn(wait)
        gevent.idle()
        if (pid := os.fork()) == 0:
            assert isinstance(waiter.get(timeout=20), ticklease.ClosedError)
            assert client.acquire("the child's").release()
            sys.exit()
        assert os.waitpid(pid, 0)[1] == 0
    assert waiter.get() is True


with ticklease.connect(URL, **OPTIONS) as client:
    globals()[sys.argv[1]]()
