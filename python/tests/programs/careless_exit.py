"""Usage: careless_exit.py NUMBER. Exits with leases, loops and waits alive, and closes nothing."""

import os
import sys
import threading

import ticklease

number = int(sys.argv[1])
url, namespace = os.environ["TICKLEASE_URL"], os.environ["TICKLEASE_NAMESPACE"]
client = ticklease.connect(url, namespace=namespace, timeout=60)
idle = client.acquire(f"idle-{number}", ttl=3600)
client.job(f"quick-{number}", every=0.01).start(lambda _: None)
slow = {"every": "3000d", "run_on_start": True, "ttl": 3600, "grace": 3600}


def in_the_background(call):
    def repeat():
        try:
            while True:
                call()
        except ticklease.ClosedError:
            pass

    threading.Thread(target=repeat, daemon=True).start()


def with_hung_work():
    started = threading.Event()
    client.job(f"hung-{number}", **slow).start(lambda _: (started.set(), threading.Event().wait()))
    started.wait()


def with_threads_in_native_calls():
    in_the_background(lambda: client.acquire(idle.keys))
    in_the_background(lambda: idle.wait_lost(0.001))
    sys.exit()


def with_an_event_loop_left_open():
    import asyncio

    async def begin():
        global other, also_idle
        other = await ticklease.aio.connect(url, namespace=namespace, timeout=60)
        also_idle = await other.acquire(f"idle-aio-{number}", ttl=3600)
        await other.election(f"election-{number}", grace=3600).start(lambda lease: asyncio.Future())

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    asyncio.run_coroutine_threadsafe(begin(), loop).result()


def with_the_client_collected():
    global client
    del client


[
    with_hung_work,
    with_threads_in_native_calls,
    with_an_event_loop_left_open,
    with_the_client_collected,
][number % 4]()
