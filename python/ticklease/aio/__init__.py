"""The asyncio API: the names of `ticklease`, with `await`.

    async with ticklease.aio.connect("postgres://db/app", namespace="billing") as client:
        await client.job("cleanup", every=60).run(cleanup)

Work is cancelled when its lease is lost. Errors and reports are those of `ticklease`.
"""

from .._asyncio import Running
from ._client import Client, connect
from ._election import Election
from ._job import Job
from ._lease import Lease, Tick, current_tick
from ._ledger import Ledger, Pin
from ._scheduler import Scheduler
from ._semaphore import Semaphore

__all__ = [
    "Client",
    "Election",
    "Job",
    "Lease",
    "Ledger",
    "Pin",
    "Running",
    "Scheduler",
    "Semaphore",
    "Tick",
    "connect",
    "current_tick",
]
