"""Under gevent, one greenlet waits for what another does. A blocked hub would hang this."""

import os

import gevent
from gevent import event, monkey

monkey.patch_all()

import ticklease  # noqa: E402

url, namespace = os.environ["TICKLEASE_URL"], os.environ["TICKLEASE_NAMESPACE"]
with ticklease.connect(url, namespace=namespace, timeout=60) as client:
    with client.acquire("k", ttl=3600):
        killed, waiter = (gevent.spawn(client.acquire, "k", ttl=3600) for _ in range(2))
        gevent.idle()
        killed.kill()
    assert waiter.get().release()

    ran = event.Event()
    with client.job("j", every=0.05).start(lambda _: ran.set()):
        ran.wait()
    print("grants", client.metrics().lease_grants)
