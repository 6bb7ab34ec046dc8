import functools
import json
from datetime import timedelta

import pytest

import ticklease
from support import ONE_TICK

pytestmark = pytest.mark.store


def test_status_follows_a_job_from_its_run_to_its_deletion(client, other):
    assert other.job_status("j") is None
    with client.job("j", every=ONE_TICK, label="mine").try_tick() as tick:
        status = other.job_status("j")
        assert (status.state, status.schedule, status.problem) == ("running", "every 3000d", None)
        assert (status.holder.label, status.holder.fence) == ("mine", tick.fence)
        assert status.last_run.outcome_name == "running"
        assert (status.last_run.tick, status.last_run.ended) == (tick.at, None)
    other.pause("j")
    (status,) = other.jobs()
    assert (status.state, status.paused.by, status.last_success.owner) == (
        "paused",
        "there",
        "here",
    )
    assert status.store_time.utcoffset() == timedelta(0)
    other.resume("j")
    assert client.job("j", every=ONE_TICK).try_tick().next_at == tick.at + timedelta(days=3000)
    other.delete_job("j")
    assert other.jobs() == []


def test_metrics_count_grants_skips_and_failures(client):
    job = client.job("j", every=ONE_TICK)
    job.try_tick().finish("broken")
    job.try_tick()
    with client.acquire("k"):
        client.try_acquire("k")
    m = client.metrics()
    assert (m.tick_grants, m.failures, m.skips_already_ran) == (1, 1, 1)
    assert (m.lease_grants, m.skips_busy, m.losses, m.tick_lateness.count) == (1, 1, 0, 1)
    assert 0 < m.store_latency.max_seconds < m.store_latency.sum_seconds


def test_doctor_takes_a_lease_on_the_store(client):
    assert {f.check: f.severity for f in client.doctor()}["lease"] == "ok"


async def test_asyncio_gives_the_same_reports(connect_aio, namespace, other):
    other.job("j", every=ONE_TICK).try_run(lambda _: None)
    async with connect_aio() as client:
        assert await client.info() == ticklease.ClientInfo(
            store=other.info().store, namespace=namespace, owner="here"
        )
        assert (await client.job_status("j")).last_run == other.job_status("j").last_run
        assert "lease" in [finding.check for finding in await client.doctor()]
        await client.delete_job("j")
        assert await client.jobs() == []


def test_a_word_that_the_package_does_not_list_is_passed_on(client, monkeypatch):
    def reword(fields):
        words = {"reason", "state", "outcome", "severity"} & set(fields)
        return fields | {name: f"new_{name}" for name in words}

    job, ledger = client.job("j", every=ONE_TICK), client.ledger("l")
    job.try_run(lambda _: None)
    ledger.put("t", b"id")
    monkeypatch.setattr(json, "loads", functools.partial(json.loads, object_hook=reword))
    assert job.try_tick().reason == "new_reason"
    assert (job.status().state, job.status().last_run.outcome) == ("new_state", "new_outcome")
    assert ledger.sweep(lambda _: ticklease.Verdict.gone())[0].outcome == "new_outcome"
    assert client.doctor()[0].severity == "new_severity"
