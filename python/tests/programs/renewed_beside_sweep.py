"""Holds a short lease while sweeps take up the runtime."""

import asyncio

import ticklease
from steps import OPTIONS, URL

TTL = 2
# Writing a record takes far longer than sweeping it, so many sweeps at once read the same ones.
RECORDS, SWEEPS = 5_000, 30

client = ticklease.connect(URL, **OPTIONS)
local = ticklease.connect("memory://local", timeout=60)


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
