"""Replicas of examples/billing.py as processes. A night lasts two seconds."""

import json
import signal
import threading
import urllib.error
import urllib.request
from dataclasses import dataclass
from datetime import datetime, timedelta
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import pytest

from support import MAX_WAIT, ROOT, until

pytestmark = pytest.mark.store

NIGHT = timedelta(seconds=2)
PAGES = list(range(40))


@dataclass(frozen=True)
class Charge:
    night: datetime
    page: int
    pid: int


class Payments(ThreadingHTTPServer):
    """A payment service that heeds no idempotency key, so that a page sent twice shows."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), PaymentHandler)
        self.first_night = None
        self.charges = []
        # The status for a charge, or `None` to drop the connection.
        self.answer = lambda _: HTTPStatus.OK

    def night(self, number):
        return until(lambda: self.first_night) + number * NIGHT

    def pages(self, night, pid=None):
        return [c.page for c in self.charges if c.night == night and pid in (None, c.pid)]


class PaymentHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        pid = int(self.headers["User-Agent"].rpartition(":")[2])
        charge = Charge(datetime.fromisoformat(body["tick"]), body["page"], pid)
        self.server.first_night = self.server.first_night or charge.night
        status = self.server.answer(charge)
        if status == HTTPStatus.OK:
            self.server.charges.append(charge)
        if status is not None:
            self.send_response(status)
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def payments(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Payments() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def replicas(payments, start, shared_url, namespace):
    def start_replicas(count, *flags):
        command = [ROOT / "examples/billing.py", shared_url]
        command += [f"http://127.0.0.1:{payments.server_port}/charges", "--namespace", namespace]
        command += ["--cron", "*/2 * * * * *", "--retry-delay", "100ms", *flags]
        processes = [start(*command) for _ in range(count)]
        for process in processes:
            process.await_lines("")
        return {process.pid: process for process in processes}

    return start_replicas


@pytest.fixture
def runs(observer):
    """Wait until a night is billed, and give its runs, oldest first."""

    def once_billed(night):
        def entries():
            found = [entry for entry in observer.history("billing") if entry.tick == night]
            return found[::-1] if found and found[0].outcome == "success" else None

        return until(entries)

    return once_billed


def metrics(replica):
    """Give the replica's metrics, or `None` once it has begun to shut down."""
    try:
        with urllib.request.urlopen(replica.lines()[0].split()[-1], timeout=MAX_WAIT) as response:
            return {name: int(value) for name, value in map(str.split, map(bytes.decode, response))}
    except urllib.error.HTTPError as refusal:
        refusal.close()
        if refusal.code != HTTPStatus.SERVICE_UNAVAILABLE:
            raise
    return None


def stop(replicas):
    for replica in replicas.values():
        replica.signal(signal.SIGTERM)
    for replica in replicas.values():
        replica.succeed()


def test_the_nights_of_an_outage_are_billed_in_order_and_once(replicas, payments, runs, observer):
    before = replicas(2)
    runs(payments.night(0))
    stop(before)
    # The latest of these is the current tick, which is not late.
    outage = until(lambda: (status := observer.job_status("billing")).owed >= 4 and status)

    after = replicas(2)
    owed = [runs(outage.owed_since + number * NIGHT) for number in range(3)]
    stop(after)
    assert [[(run.cause, run.attempt) for run in night] for night in owed] == [
        [("catch_up", 1)]
    ] * 3
    assert [(charge.night, charge.page) for charge in payments.charges] == [
        (payments.night(number // 40), number % 40) for number in range(len(payments.charges))
    ]
    assert payments.pages(outage.owed_since + 2 * NIGHT) == PAGES


def hold_first(payments, page, status):
    """Keep the first charge of this page waiting. Give a list that gets it, and its release."""
    held, release = [], threading.Event()

    def answer(charge):
        if charge.page != page or held:
            return HTTPStatus.OK
        held.append(charge)
        release.wait(MAX_WAIT)
        return status

    payments.answer = answer
    return held, release


def test_a_deploy_hands_the_night_over_at_its_page(replicas, payments, runs):
    held, release = hold_first(payments, 4, HTTPStatus.OK)
    both = replicas(2)
    (charge,) = until(lambda: held)
    winner = both.pop(charge.pid)
    winner.signal(signal.SIGTERM)
    until(lambda: metrics(winner) is None)
    release.set()
    winner.succeed()

    (other,) = both
    assert [(r.outcome, r.attempt) for r in runs(charge.night)] == [
        ("handed_over", 1),
        ("success", 1),
    ]
    assert payments.pages(charge.night, winner.pid) == PAGES[:5]
    assert payments.pages(charge.night, other) == PAGES[5:]
    runs(charge.night + NIGHT)
    assert payments.pages(charge.night + NIGHT) == PAGES


def test_a_killed_replicas_night_goes_on_at_its_page_as_attempt_two(replicas, payments, runs):
    held, release = hold_first(payments, 5, None)
    both = replicas(2, "--ttl", "5s")
    (charge,) = until(lambda: held)
    winner = both.pop(charge.pid)
    winner.signal(signal.SIGKILL)
    assert winner.wait() == -signal.SIGKILL
    release.set()

    (other,) = both
    assert [(r.outcome, r.attempt) for r in runs(charge.night)] == [("lost", 1), ("success", 2)]
    assert payments.pages(charge.night, winner.pid) == PAGES[:5]
    assert payments.pages(charge.night, other) == PAGES[5:]
    runs(charge.night + NIGHT)
    assert payments.pages(charge.night + NIGHT) == PAGES


def test_a_night_outlasts_an_outage_of_the_payment_service(replicas, payments, runs):
    refusals = [HTTPStatus.SERVICE_UNAVAILABLE] * 4
    payments.answer = lambda _: refusals.pop() if refusals else HTTPStatus.OK
    replicas(2)

    attempts = runs(payments.night(0))
    assert [run.outcome for run in attempts] == ["failure"] * 4 + ["success"]
    for failed, retry in pairwise(attempts):
        assert retry.started - failed.ended >= timedelta(seconds=0.1 * 2 ** (failed.attempt - 1))
    assert [(c.night, c.page) for c in payments.charges[:40]] == [
        (payments.night(0), page) for page in PAGES
    ]


def test_a_night_that_failed_for_good_is_billed_by_one_trigger(replicas, payments, runs, observer):
    payments.answer = lambda charge: (
        HTTPStatus.PAYMENT_REQUIRED if charge.night == payments.night(0) else HTTPStatus.OK
    )
    replicas(2)
    tuesday, wednesday, thursday = map(payments.night, range(3))
    runs(thursday)
    observer.pause("billing")
    latest = until(lambda: not (s := observer.job_status("billing")).holder and s.last_run)

    failures = [entry for entry in observer.history("billing") if entry.tick == tuesday]
    assert [(run.attempt, run.outcome) for run in failures[::-1]] == [
        (attempt, "failure") for attempt in range(1, 7)
    ]
    assert failures[0].error.startswith("PaymentError: page 0 of ")
    assert " in pay, from " in failures[0].error
    assert "; caused by HTTPError: HTTP Error 402: Payment Required" in failures[0].error
    assert payments.pages(tuesday) == []

    payments.answer = lambda _: HTTPStatus.OK
    assert observer.trigger("billing", at=tuesday + NIGHT / 2).requested == [tuesday]
    assert runs(tuesday)[-1].cause == "trigger"
    assert observer.job_status("billing").last_run == latest

    second = observer.trigger("billing", at=tuesday)
    assert (second.requested, [tick.reason for tick in second.left_out]) == ([], ["succeeded"])
    observer.resume("billing")
    runs(latest.tick + NIGHT)
    assert [payments.pages(night) for night in (tuesday, wednesday, thursday)] == [PAGES] * 3


def test_nights_beyond_the_window_are_reported_as_missed(replicas, payments, runs, observer):
    before = replicas(1, "--catch-up", "5s")
    runs(payments.night(0))
    stop(before)
    outage = until(lambda: (status := observer.job_status("billing")).missed >= 2 and status)

    (replica,) = replicas(1, "--catch-up", "5s").values()
    until(lambda: payments.charges[-1].night > outage.missed_until)

    def gaps_as_counted():
        gaps = [entry for entry in observer.history("billing") if entry.outcome == "missed"]
        counted = metrics(replica)["billing_missed_nights_total"]
        return counted == sum(gap.count for gap in gaps) and gaps

    gap = until(gaps_as_counted)[-1]
    assert gap.tick == outage.missed_from
    assert gap.last_tick == gap.tick + (gap.count - 1) * NIGHT >= outage.missed_until
    assert not [charge for charge in payments.charges if gap.tick <= charge.night <= gap.last_tick]
    assert payments.pages(gap.tick - NIGHT)
