import dataclasses
import re

import pytest
from prometheus_client import CollectorRegistry, generate_latest

import ticklease
from support import ONE_TICK, ROOT
from ticklease.prometheus import Collector


def registry_of(client):
    registry = CollectorRegistry(auto_describe=True)
    registry.register(Collector(client))
    return registry


def test_the_series_have_the_names_that_rust_gives_them(client):
    source = (ROOT / "crates/ticklease/src/metrics.rs").read_text()
    in_rust = set(re.findall(r'(counter|gauge|histogram)!\(\s*"(\w+)"', source))
    page = generate_latest(registry_of(client)).decode().replace(" summary\n", " histogram\n")
    assert {(kind, name) for name, kind in re.findall(r"# TYPE (\S+) (\w+)", page)} == in_rust


def test_each_figure_of_the_snapshot_is_the_value_of_one_series(client, monkeypatch):
    numbers = iter(range(1, 1000))
    figures = {
        field.name: ticklease.Timing(count=next(numbers), sum_seconds=next(numbers))
        if isinstance(field.default, ticklease.Timing)
        else next(numbers)
        for field in dataclasses.fields(ticklease.Metrics)
    }
    monkeypatch.setattr(ticklease.Client, "metrics", lambda _: ticklease.Metrics(**figures))
    values = [one.value for family in registry_of(client).collect() for one in family.samples]
    assert sorted(values) == list(range(1, next(numbers)))


async def test_a_scrape_follows_an_asyncio_client_until_it_is_closed(connect_aio):
    async def fail(_):
        raise KeyError

    registry = registry_of(lambda: client)
    async with connect_aio() as client:
        job = client.job("j", every=ONE_TICK)
        with pytest.raises(KeyError):
            await job.try_run(fail)
        for _ in "ab":
            await job.try_run(fail)
        value = registry.get_sample_value
        assert value("ticklease_grants_total", {"kind": "tick"}) == 1
        assert value("ticklease_grants_total", {"kind": "lease"}) == 0
        assert value("ticklease_skips_total", {"reason": "already_ran"}) == 2
        assert value("ticklease_failures_total") == 1
        assert value("ticklease_run_duration_seconds_count") == 1
    assert generate_latest(registry) == b""


def test_what_is_no_client_is_refused_at_once():
    with pytest.raises(TypeError, match="client cannot be given as str"):
        Collector("postgres://db/app")
