"""Usage: renewed_beside.py a_sweep|a_caller. Holds a short lease while the runtime is taken up."""

import asyncio
import sys
import threading

import ticklease
from steps import OPTIONS, URL, pause, say

TTL = 2
# Writing a record takes far longer than sweeping it, so many sweeps at once read the same ones.
RECORDS, SWEEPS = 5_000, 30

client = ticklease.connect(URL, **OPTIONS)
local = ticklease.connect("memory://local", timeout=60)


def a_sweep() -> None:
    async def keep_all(_: str) -> ticklease.Verdict:
        return ticklease.Verdict.unknown()

    async def sweep() -> None:
        async with ticklease.aio.connect("memory://local", timeout=60) as sweeper:
            ledger = sweeper.ledger("l")
            reports = await asyncio.gather(*(ledger.sweep(keep_all) for _ in range(SWEEPS)))
        assert {report.outcome for (report,) in reports} <= {"unknown", "superseded"}

    for number in range(RECORDS):
        local.ledger("l").put("target", b"%d" % number)
    with client.acquire("k", ttl=TTL) as lease:
        asyncio.run(sweep())
        lease.ensure_held()
        lease.renew()


def a_caller() -> None:
    done = threading.Event()

    def call() -> None:
        say("thread", threading.get_native_id())
        with local.acquire("other", ttl=3600) as other:
            while not done.is_set():
                # Short enough for the thread to wait it out in the runtime.
                other.wait_lost(0.002)

    with client.acquire("k", ttl=TTL) as lease:
        (caller := threading.Thread(target=call)).start()
        pause("calling")
        # Any call that waits would need the runtime, which the stopped thread has.
        done.wait(TTL + 0.5)
        say("held", lease.is_held())
        done.set()
        caller.join()
        lease.renew()


globals()[sys.argv[1]]()
