import contextvars
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

import ticklease
from support import LONG, MAX_WAIT, ONE_TICK, assert_each_once, place, until


def fail(_):
    raise KeyError("broken")


def test_try_run_is_truthy_even_if_the_work_returns_nothing(client):
    job = client.job("j", every=ONE_TICK)
    threads = []
    ran = job.try_run(lambda _: threads.append(threading.current_thread()))
    assert ran
    assert (ran.value, threads) == (None, [threading.current_thread()])
    assert not job.try_run(fail)


@pytest.mark.parametrize(
    ("failure", "text"),
    [
        (KeyError("broken"), "KeyError: 'broken'"),
        (KeyboardInterrupt(), "KeyboardInterrupt"),
        (OSError("\udcff"), r"OSError: \udcff"),
    ],
)
def test_an_exception_is_recorded_and_then_raised(client, failure, text):
    def work(_):
        raise failure

    job = client.job("j", every=ONE_TICK)
    with pytest.raises(type(failure)):
        job.try_run(work)
    status = job.status()
    assert status.last_run.outcome == "failure"
    assert status.last_run.error == f"{text} (at {place(work)})"
    assert status.holder is None


def test_a_tick_in_a_with_block_records_how_the_block_ended(client):
    job = client.job("j", every=ONE_TICK, attempts=2)
    with pytest.raises(KeyError), job.try_tick() as tick:
        fail(tick)
    assert job.status().last_run.outcome == "failure"
    with job.wait_tick() as again:
        assert (again.at, again.attempt) == (tick.at, 2)
    assert job.status().last_run.outcome == "success"
    with job.force_tick():
        assert job.status().last_run.forced


def test_a_fire_time_in_any_zone_names_its_tick(client):
    job = client.job("j", every=ONE_TICK)
    now = datetime.now(timezone(timedelta(hours=-9)))
    assert not job.try_run(fail, at=now - timedelta(days=3000))
    assert job.try_run(lambda tick: tick.at, at=now).value.timestamp() % (3000 * 86400) == 0


def test_try_run_raises_if_the_lease_was_lost_under_the_work(client, other):
    def work(tick):
        other.revoke("j")
        assert tick.wait_cancelled(MAX_WAIT)

    with pytest.raises(ticklease.LeaseLostError):
        client.job("j", every=ONE_TICK, ttl=3).try_run(work)


@pytest.mark.store
def test_the_loops_of_two_replicas_run_each_tick_once(client, other):
    ticks = []
    for replica in (client, other):
        replica.job("j", every=0.1).start(lambda tick: ticks.append(tick.at))
    until(lambda: len(ticks) >= 8)
    assert_each_once(list(ticks))


def test_a_loop_logs_a_traceback_and_goes_on(client, caplog):
    def tracebacks():
        return [record.exc_info[0] for record in caplog.records if record.exc_info]

    with client.job("j", every=0.05).start(fail):
        until(lambda: len(tracebacks()) >= 2)
    assert set(tracebacks()) == {KeyError}


def test_stop_waits_for_the_work_and_records_it(client):
    started = threading.Event()

    def work(tick):
        started.set()
        assert tick.wait_stopping(MAX_WAIT)
        tick.save_checkpoint(b"wound up")

    job = client.job("j", every=ONE_TICK, run_on_start=True, grace=LONG)
    with job.start(work):
        assert started.wait(MAX_WAIT)
    assert job.status().last_run.outcome == "success"
    with client.try_acquire("j") as lease:
        assert lease.checkpoint == b"wound up"


def test_stop_reports_work_that_does_not_end_and_leaves_it_the_key(client, other):
    started, end = threading.Event(), threading.Event()
    job = client.job("j", every=ONE_TICK, run_on_start=True, grace=0.01, ttl=LONG)
    running = job.start(lambda _: (started.set(), end.wait(MAX_WAIT)))
    assert started.wait(MAX_WAIT)
    with pytest.raises(ticklease.TimeoutError):
        running.stop()
    assert other.try_acquire("j").reason == "busy"
    end.set()


def test_run_returns_when_the_client_is_closed(client):
    ran = threading.Event()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(client.job("j", every=0.05).run, lambda _: ran.set())
        assert ran.wait(MAX_WAIT)
        client.close()
        assert running.result(MAX_WAIT) is None


def test_background_work_sees_the_context_of_its_start(client):
    tenant, seen = contextvars.ContextVar("tenant"), queue.Queue()
    tenant.set("one")
    with client.job("j", every=0.05).start(lambda _: seen.put(tenant.get())):
        assert seen.get(timeout=MAX_WAIT) == "one"
