import asyncio
import threading

import pytest

import ticklease
from support import MAX_WAIT
from ticklease import Verdict

BINARY = b"\x00\xff/"


@pytest.mark.store
def test_a_pinned_record_survives_a_sweep_until_its_block_ends(client):
    ledger = client.ledger("l")
    with ledger.admit("t", BINARY) as pin:
        assert [report.deleted for report in ledger.sweep(lambda _: Verdict.gone())] == [0]
        assert (pin.is_held(), ledger.get("t", BINARY).pins) == (True, 1)
    assert [report.deleted for report in ledger.sweep(lambda _: Verdict.alive([BINARY]))] == [0]
    assert [report.deleted for report in ledger.sweep(lambda _: Verdict.unreachable())] == [1]
    assert [(t.name, t.down_since is not None) for t in ledger.targets()] == [("t", True)]


@pytest.mark.parametrize(
    ("probe", "error"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError"),
        (lambda _: None, "not a Verdict"),
        (lambda _: Verdict.alive(["text"]), "TypeError"),
    ],
)
def test_a_faulty_probe_deletes_nothing(client, probe, error):
    ledger = client.ledger("l")
    ledger.put("t", b"id")
    (report,) = ledger.sweep(probe)
    assert (report.outcome, report.deleted) == ("unknown", 0)
    assert error in report.error


def test_blocking_probes_run_side_by_side(client):
    ledger, together = client.ledger("l"), threading.Barrier(3, timeout=MAX_WAIT)
    for target in "abc":
        ledger.put(target, b"id")

    def probe(_):
        together.wait()
        return Verdict.gone()

    reports = ledger.sweep(probe, concurrency=3, probe_timeout=MAX_WAIT)
    assert [report.deleted for report in reports] == [1, 1, 1]


def test_a_sweep_under_a_lost_lease_deletes_nothing(client, other):
    ledger = client.ledger("l")
    ledger.put("t", b"id")

    def probe(_):
        other.revoke("sweeper", force=True)
        return Verdict.gone()

    with client.acquire("sweeper") as lease, pytest.raises(ticklease.LeaseLostError):
        ledger.sweep(probe, under=lease)
    assert ledger.get("t", b"id")


async def test_an_async_probe_is_cancelled_at_its_timeout(connect_aio):
    cancelled = asyncio.Event()

    async def probe(target):
        if target == "second":
            await cancelled.wait()
            return Verdict.gone()
        try:
            await asyncio.Future()
        finally:
            cancelled.set()

    async with connect_aio() as client:
        ledger = client.ledger("l")
        for target in ("first", "second"):
            await ledger.put(target, b"id")
        reports = await ledger.sweep(probe, concurrency=1, probe_timeout=2)
        assert {r.target: r.outcome for r in reports} == {"first": "unknown", "second": "gone"}


def test_a_collected_pin_warns_and_keeps_its_record(client):
    ledger = client.ledger("l")
    with pytest.warns(ResourceWarning, match="never finished"):
        ledger.admit("t", b"id")
    assert not ledger.tombstone("t", b"id")
