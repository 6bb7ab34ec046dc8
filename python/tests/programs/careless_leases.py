"""Usage: careless_leases.py leases|pins COUNT stay|exit. Has that many collected at once."""

import sys
import time
import warnings

import ticklease
from steps import OPTIONS, URL, pause, say

warnings.simplefilter("default")
client = ticklease.connect(URL, **OPTIONS)
ledger, numbers = client.ledger("l"), range(int(sys.argv[2]))
if sys.argv[1] == "leases":
    held = [client.acquire(f"k{number}", ttl=3600) for number in numbers]
else:
    held = [ledger.admit("t", b"%d" % number) for number in numbers]
began = time.monotonic()
held.clear()
say("seconds", time.monotonic() - began)
if sys.argv[3] == "stay":
    pause("collected")
