"""Connects, takes a lease and starts a loop, and then forks three children that share a job."""

import asyncio
import multiprocessing
import os
import threading

import ticklease

url, namespace = os.environ["TICKLEASE_URL"], os.environ["TICKLEASE_NAMESPACE"]
client = ticklease.connect(url, namespace=namespace, owner="parent", timeout=60)
aio_client = asyncio.run(ticklease.aio.connect(url, namespace=namespace, timeout=60))
lease = client.acquire("parent", ttl=3600)
job = client.job("shared", every=0.1)
parent, parents_turn = os.getpid(), threading.Event()


def say(*words):
    os.write(1, f"{' '.join(map(str, words))}\n".encode())


def parents_work(_):
    say("loop", "parent" if os.getpid() == parent else "child")
    parents_turn.set()


def child():
    assert not lease.is_held()
    assert not lease.release()
    assert client.try_acquire("parent").holder.owner == "parent"
    assert asyncio.run(aio_client.holders("parent"))[0].lease_id == lease.id
    say("owner", client.info().owner)
    for _ in range(3):
        with job.wait_tick() as tick:
            say("tick", tick.at)
    running.stop()
    client.close()


# It keeps the store busy while the forks happen.
running = client.job("parents", every=0.02).start(parents_work)
assert parents_turn.wait(60)
children = [multiprocessing.get_context("fork").Process(target=child) for _ in range(3)]
for process in children:
    process.start()
for process in children:
    process.join()
    assert process.exitcode == 0

# Unlike those, this child runs the exit hooks and the destructors.
if (pid := os.fork()) == 0:
    client.holders()
    raise SystemExit
assert os.waitpid(pid, 0)[1] == 0

parents_turn.clear()
assert parents_turn.wait(60)
lease.renew()
assert lease.release()
client.close()
