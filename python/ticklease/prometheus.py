"""A client's counts, for `prometheus_client`. This needs the extra `ticklease[prometheus]`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from prometheus_client import core, registry

from ._blocking._client import Client
from ._errors import ClosedError
from ._reports import Metrics, Timing

if TYPE_CHECKING:
    from . import aio

__all__ = ["Collector"]


class Collector(registry.Collector):
    """Gives a client's `metrics()` as series at each scrape, with no store call."""

    def __init__(self, client: Client | aio.Client | Callable[[], Client | aio.Client]) -> None:
        """Register it with `prometheus_client.REGISTRY.register`.

        Args:
            client: A client of either API, or a function that gives one at each scrape. A closed
                client has no series.
        """
        if not (callable(client) or hasattr(client, "metrics")):
            raise TypeError(f"client cannot be given as {type(client).__name__}")
        self._client = client

    def describe(self) -> Iterator[core.Metric]:
        """Name the series, so that registering needs no client yet."""
        return _families(Metrics())

    def collect(self) -> Iterator[core.Metric]:
        """Read the counts."""
        try:
            client = self._client() if callable(self._client) else self._client
            # A scrape cannot await.
            metrics = Client(client._native).metrics()
        except ClosedError:
            return
        yield from _families(metrics)


def _families(metrics: Metrics) -> Iterator[core.Metric]:
    grants = {"lease": metrics.lease_grants, "tick": metrics.tick_grants}
    skips = {
        name.removeprefix("skips_"): count
        for name, count in vars(metrics).items()
        if name.startswith("skips_")
    }
    yield _counters("grants", "Leases and ticks granted.", "kind", grants)
    yield _counters("skips", "Tries that were skipped.", "reason", skips)
    yield _counter("failures", "Ticks that failed or were abandoned.", metrics.failures)
    yield _counter("losses", "Leases lost before their release.", metrics.losses)
    yield _counter("renewals", "Leases renewed.", metrics.renewals)
    yield _counter("store_errors", "Store calls that failed.", metrics.store_errors)
    yield _counter("missed_ticks", "Ticks that never ran.", metrics.missed_ticks)
    yield _counter("hand_overs", "Runs that were handed over.", metrics.hand_overs)
    yield _summary("store_latency", "How long store calls took.", metrics.store_latency)
    yield _summary("tick_lateness", "The time from a tick to its grant.", metrics.tick_lateness)
    yield _summary("run_duration", "How long runs took.", metrics.run_duration)
    yield core.GaugeMetricFamily("ticklease_owed_ticks", "Ticks that are owed.", metrics.owed_ticks)


def _counter(name: str, meaning: str, count: int) -> core.Metric:
    return core.CounterMetricFamily(f"ticklease_{name}_total", meaning, count)


def _counters(name: str, meaning: str, label: str, counts: dict[str, int]) -> core.Metric:
    family = core.CounterMetricFamily(f"ticklease_{name}_total", meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family


def _summary(name: str, meaning: str, timing: Timing) -> core.Metric:
    return core.SummaryMetricFamily(
        f"ticklease_{name}_seconds", meaning, timing.count, timing.sum_seconds
    )
