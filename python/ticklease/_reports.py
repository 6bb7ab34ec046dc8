"""What calls return: plain, frozen data. Times are aware, in UTC. Fields may be added.

A reason, state, outcome or severity is the library's word, even if its type does not list it.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, TypeVar

T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True, kw_only=True)
class Holder:
    """The lease on a key. It expires at `until` unless it is renewed."""

    key: str
    lease_id: str
    owner: str
    label: str
    fence: int
    since: datetime
    until: datetime
    revoked: bool


@dataclass(frozen=True, kw_only=True)
class Skip:
    """Why a try was not granted. It is falsy. `next_at` is the job's next tick."""

    reason: Literal["paused", "busy", "already_ran", "not_due"]
    holder: Holder | None
    next_at: datetime | None
    store_time: datetime

    def __bool__(self) -> Literal[False]:
        return False


@dataclass(frozen=True)
class Ran(Generic[T_co]):
    """This replica ran the tick, and the work returned `value`. It is truthy."""

    value: T_co

    def __bool__(self) -> Literal[True]:
        return True


@dataclass(frozen=True, kw_only=True)
class Run:
    """One attempt at a tick. `ended` is `None` while it runs, and if its holder was lost."""

    tick: datetime
    attempt: int
    forced: bool
    owner: str
    started: datetime
    ended: datetime | None
    outcome: Literal["running", "success", "failure", "abandoned", "lost", "unknown"]
    outcome_name: str = ""
    """The outcome's exact word, also if that is one of a later release's."""
    error: str | None


@dataclass(frozen=True, kw_only=True)
class Pause:
    """Who paused a job, and when."""

    by: str
    at: datetime


@dataclass(frozen=True, kw_only=True)
class JobStatus:
    """A job as the store has it. `problem` says why no replica can run it, if that is so."""

    name: str
    schedule: str | None
    state: Literal["running", "idle", "paused", "overdue"]
    holder: Holder | None
    last_run: Run | None
    last_success: Run | None
    paused: Pause | None
    overdue_since: datetime | None
    next_at: datetime | None
    problem: str | None
    store_time: datetime


@dataclass(frozen=True, kw_only=True)
class Member:
    """A live candidate. `since` is when it joined, or when the leader was elected."""

    owner: str
    label: str
    since: datetime
    is_leader: bool


@dataclass(frozen=True, kw_only=True)
class LedgerRecord:
    """A record of a ledger, with the number of its live pins."""

    tombstone: bool
    written: datetime
    pins: int


@dataclass(frozen=True, kw_only=True)
class LedgerTarget:
    """A target of a ledger. `down_since` is set while it is marked down."""

    name: str
    epoch: int
    down_since: datetime | None


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """Why a record was not admitted. It is falsy."""

    reason: Literal["target_down", "tombstoned"]

    def __bool__(self) -> Literal[False]:
        return False


@dataclass(frozen=True, kw_only=True)
class SweepReport:
    """What a sweep did with one target. `error` is the probe's or the store's."""

    target: str
    outcome: Literal[
        "alive", "gone", "unreachable", "unknown", "out_of_budget", "superseded", "failed"
    ]
    deleted: int
    error: str | None


@dataclass(frozen=True, kw_only=True)
class ClientInfo:
    """A client's store, without its password, and its namespace and owner in this process."""

    store: str
    namespace: str
    owner: str


@dataclass(frozen=True, kw_only=True)
class Timing:
    """A summary of durations."""

    count: int
    sum_seconds: float
    max_seconds: float


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """A client's counts since it connected in this process."""

    lease_grants: int
    tick_grants: int
    skips_paused: int
    skips_busy: int
    skips_already_ran: int
    skips_not_due: int
    failures: int
    losses: int
    renewals: int
    store_errors: int
    store_latency: Timing
    tick_lateness: Timing


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One result of `doctor`. `check` is a stable name for what was checked."""

    check: str
    severity: Literal["ok", "warning", "error"]
    message: str
    cure: str | None
