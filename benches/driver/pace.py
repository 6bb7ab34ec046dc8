"""How long, and how large, each measurement is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pace:
    """The lengths and sizes of a run."""

    name: str
    rounds: int
    round_seconds: float
    warm_up_seconds: float
    jvm_warm_up_seconds: float
    handoffs_per_round: int
    tries_per_round: int
    kills: int
    ticks: int
    # How long leases are held, in TTLs. Over 1, a lease that was never renewed shows as lost.
    hold_ttls: float
    # Divides the numbers of leases and jobs.
    shrink: int = 1


FULL = Pace(
    "full",
    rounds=5,
    round_seconds=1,
    warm_up_seconds=0.5,
    jvm_warm_up_seconds=8,
    handoffs_per_round=15,
    tries_per_round=16,
    kills=8,
    ticks=10,
    hold_ttls=4 / 3,
)
QUICK = Pace(
    "quick",
    rounds=3,
    round_seconds=0.5,
    warm_up_seconds=0.2,
    jvm_warm_up_seconds=4,
    handoffs_per_round=7,
    tries_per_round=8,
    kills=4,
    ticks=3,
    hold_ttls=2 / 3,
)
SMOKE = Pace(
    "smoke",
    rounds=2,
    round_seconds=0.1,
    warm_up_seconds=0.1,
    jvm_warm_up_seconds=0.1,
    handoffs_per_round=3,
    tries_per_round=6,
    kills=2,
    ticks=2,
    hold_ttls=0.05,
    shrink=100,
)
