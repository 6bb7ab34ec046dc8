"""Usage: interrupted.py blocking|asyncio. Waits for the key "k" until Ctrl-C, and lives on."""

import asyncio
import os
import signal
import sys
import threading
import time

import ticklease

# A shell starts its background jobs with SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
url, namespace = os.environ["TICKLEASE_URL"], os.environ["TICKLEASE_NAMESPACE"]
options = {"namespace": namespace, "owner": "interrupted", "timeout": 60}
if sys.argv[1] == "blocking":
    client, result = ticklease.connect(url, **options), lambda value: value
else:
    client, result = asyncio.run(ticklease.aio.connect(url, **options)), asyncio.run


def announce(calls):
    while result(client.metrics()).store_latency.count == calls:
        time.sleep(0.02)
    print("waiting")


threading.Thread(target=announce, args=[result(client.metrics()).store_latency.count]).start()
try:
    result(client.acquire("k", ttl=3600))
except KeyboardInterrupt:
    print("interrupted")
# A first wait that had survived would be ahead of this one, and would keep the key.
result(result(client.acquire("k", ttl=3600, label="second")).release())
print("grants", result(client.metrics()).lease_grants)
