"""Eight threads log and call ticklease at once, through a handler that calls it too."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor

import ticklease

url, namespace = os.environ["TICKLEASE_URL"], os.environ["TICKLEASE_NAMESPACE"]
client = ticklease.connect(url, namespace=namespace, timeout=60)


class Reentrant(logging.StreamHandler):
    def emit(self, record):
        lease.is_held()
        super().emit(record)


def busy(thread):
    job = client.job(f"job-{thread}", every="3000d")
    for _ in range(10):
        with client.acquire("contended"), job.force_tick():
            logging.debug("the application logs too")


lease = client.acquire("watched")
logging.basicConfig(level=logging.DEBUG, handlers=[Reentrant()])
with ThreadPoolExecutor(8) as threads:
    list(threads.map(busy, range(8)))
