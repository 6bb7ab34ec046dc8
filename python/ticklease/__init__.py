# Code generated from aio/__init__.py by `make generate`. DO NOT EDIT.
"""Run a periodic job once across a service's replicas, using the database that it already has.

    with ticklease.connect("postgres://db/app", namespace="billing") as client:
        client.job("cleanup", every=60).run(cleanup)

`ticklease.aio` has the same names for asyncio.
"""

import importlib as _importlib
import typing as _typing

from . import _native
from ._arguments import Duration
from ._blocking._client import Client, connect
from ._blocking._election import Election
from ._blocking._job import Job
from ._blocking._lease import Lease, Tick, current_tick
from ._blocking._ledger import Ledger, Pin
from ._blocking._scheduler import Scheduler
from ._blocking._semaphore import Semaphore
from ._errors import (
    AuthError,
    BusyError,
    CancelledError,
    ClockSkewError,
    ClosedError,
    Error,
    IncompatibleStoreError,
    InternalError,
    InvalidArgumentError,
    LeaseLostError,
    TimeoutError,
    UnavailableError,
    UnsupportedError,
)
from ._reports import (
    ClientInfo,
    Finding,
    HistoryEntry,
    Holder,
    JobStatus,
    LedgerRecord,
    LedgerTarget,
    LeftOut,
    Member,
    Metrics,
    Pause,
    Permit,
    Ran,
    Refusal,
    Run,
    SemaphoreStatus,
    Skip,
    SweepReport,
    Timing,
    Triggered,
)
from ._threads import Running
from ._verdict import Verdict

__all__ = [
    "AuthError",
    "BusyError",
    "CancelledError",
    "Client",
    "ClientInfo",
    "ClockSkewError",
    "ClosedError",
    "Duration",
    "Election",
    "Error",
    "Finding",
    "HistoryEntry",
    "Holder",
    "IncompatibleStoreError",
    "InternalError",
    "InvalidArgumentError",
    "Job",
    "JobStatus",
    "Lease",
    "LeaseLostError",
    "Ledger",
    "LedgerRecord",
    "LedgerTarget",
    "LeftOut",
    "Member",
    "Metrics",
    "Pause",
    "Permit",
    "Pin",
    "Ran",
    "Refusal",
    "Run",
    "Running",
    "Scheduler",
    "Semaphore",
    "SemaphoreStatus",
    "Skip",
    "SweepReport",
    "Tick",
    "TimeoutError",
    "Timing",
    "Triggered",
    "UnavailableError",
    "UnsupportedError",
    "Verdict",
    "connect",
    "current_tick",
]

__version__: str = _native.VERSION

if _typing.TYPE_CHECKING:
    from . import aio as aio
else:

    def __getattr__(name: str) -> object:
        # On first use, so that a program without asyncio does not pay for importing it.
        if name == "aio":
            return _importlib.import_module(".aio", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
