"""What is particular to Python in catch-up, triggers, hand-overs and manual time."""

import asyncio
import contextlib
import threading
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

import ticklease
import ticklease.aio
from scenario_steps import done
from support import LONG, MAX_WAIT, ONE_TICK

both_apis = pytest.mark.parametrize("api", [ticklease, ticklease.aio], ids=["blocking", "asyncio"])


def hour(number):
    return datetime(2027, 1, 1, number, tzinfo=timezone.utc)


def as_work(api, function):
    async def awaited(*arguments):
        await asyncio.sleep(0.001)
        return function(*arguments)

    return function if api is ticklease else awaited


def outcomes(history):
    return [entry.outcome for entry in reversed(history)]


@pytest.fixture
def manual(connect, manual_url):
    return connect(manual_url)


@pytest.fixture
def manual_aio(manual_url, namespace):
    return lambda: ticklease.aio.connect(manual_url, namespace=namespace)


@pytest.fixture
def behind(manual):
    """A job that has run at 00:00, and is owed 01:00, 02:00 and 03:00."""
    job = manual.job("j", every="1h", catch_up="1d")
    assert job.try_run(lambda _: None)
    manual.advance("3h30m")
    return job


@both_apis
@pytest.mark.parametrize("in_scheduler", [False, True], ids=["loop", "scheduler"])
async def test_advance_returns_once_the_work_of_each_tick_has_ended(api, in_scheduler, manual_url):
    seen = []
    work = as_work(api, lambda tick: seen.append((tick.at, tick.cause)))
    client = await done(api.connect(manual_url))
    try:
        await done(client.advance(60))
        job = client.job("j", every="1h")
        if in_scheduler:
            scheduler = await done(client.scheduler(2))
            await done(scheduler.add(job, work))
        else:
            await done(job.start(work))
        await done(client.advance(timedelta(hours=20)))
        assert seen == [(hour(number), "schedule") for number in range(1, 21)]
    finally:
        await done(client.close())


def test_a_tick_is_in_utc_whatever_the_jobs_zone(manual):
    paris, ticks = ZoneInfo("Europe/Paris"), []
    job = manual.job("j", cron="@daily", tz=paris.key)
    (coming,) = job.ticks(count=1)
    job.start(lambda tick: ticks.append(tick.at))
    manual.advance("1d")
    assert [at.isoformat() for at in (*ticks, coming)] == ["2027-01-01T23:00:00+00:00"] * 2
    assert str(ticks[0].astimezone(paris).date()) == "2027-01-02"


def test_times_may_be_given_in_any_zone(manual, behind):
    tokyo = [hour(number).astimezone(ZoneInfo("Asia/Tokyo")) for number in range(3)]
    assert behind.ticks(after=tokyo[0], count=2) == [hour(1), hour(2)]
    answer = manual.trigger("j", at=tokyo[0], until=tokyo[1], dry_run=True)
    assert (answer.id, answer.requested) == (None, [])
    assert [(t.tick, t.reason) for t in answer.left_out] == [
        (hour(0), "succeeded"),
        (hour(1), "owed"),
    ]
    assert behind.run_owed(lambda _: None, at=tokyo[2]) == ticklease.Ran(2)


def test_a_client_controls_a_job_by_its_name(manual, behind):
    manual.pause("j", reason="audit", duration=timedelta(minutes=30))
    assert (behind.status().paused.reason, behind.status().paused.until) == ("audit", hour(4))
    assert manual.trigger("j", at=hour(0), again=True, id="once").id == "once"
    assert manual.cancel_triggers("j") == 1
    manual.resume("j", skip=True)
    (gap,) = manual.history("j", limit=1)
    assert (gap.outcome, gap.tick, gap.last_tick, gap.count) == ("missed", hour(1), hour(3), 3)
    assert (manual.history("j", limit=0), manual.history("unknown")) == ([], [])


def test_run_owed_works_on_the_callers_thread_and_raises_once_the_failure_is_recorded(behind):
    threads = set()

    def work(tick):
        threads.add(threading.current_thread())
        assert ticklease.current_tick().at == tick.at
        if tick.at == hour(2):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        behind.run_owed(work)
    assert threads == {threading.current_thread()}
    assert outcomes(behind.history()) == ["success", "success", "failure"]
    assert (behind.status().owed, behind.status().holder) == (1, None)


async def test_cancelling_run_owed_fails_its_run_and_leaves_the_rest_owed(behind, manual_aio):
    started = asyncio.Event()

    async def work(_):
        started.set()
        await asyncio.sleep(LONG)

    async with manual_aio() as client:
        owed = asyncio.create_task(client.job("j", every="1h", catch_up="1d").run_owed(work))
        await started.wait()
        owed.cancel()
        with pytest.raises(asyncio.CancelledError):
            await owed
        assert outcomes(behind.history()) == ["success", "failure"]
        assert (behind.status().owed, behind.status().holder) == (2, None)


async def test_work_that_outlives_the_cancellation_of_run_owed_is_its_last(behind, manual_aio):
    started = asyncio.Event()

    async def work(_):
        started.set()
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(LONG)

    async with manual_aio() as client:
        owed = asyncio.create_task(client.job("j", every="1h", catch_up="1d").run_owed(work))
        await started.wait()
        owed.cancel()
        with pytest.raises(asyncio.CancelledError):
            await owed
    assert outcomes(behind.history()) == ["success", "success"]
    assert (behind.status().owed, behind.status().holder) == (2, None)


@both_apis
async def test_a_decorated_function_runs_all_that_is_owed_or_requested(api, behind):
    seen = []

    def note(prefix):
        seen.append((api.current_tick().at, api.current_tick().cause))
        return f"{prefix} {len(seen)}"

    decorated = behind.once_per_tick(as_work(api, note))
    assert [await done(decorated("run")) for _ in "ab"] == ["run 3", None]
    behind.trigger(at=hour(1), again=True)
    assert await done(decorated("run")) == "run 4"
    assert [at.hour for at, _ in seen] == [1, 2, 3, 1]
    assert [cause for _, cause in seen] == ["catch_up", "catch_up", "schedule", "trigger"]


def test_a_decorated_function_serves_a_job_with_no_ticks(client):
    job = client.job("j", cron="-")
    cause = job.once_per_tick(lambda: ticklease.current_tick().cause)
    assert cause() is None
    job.trigger()
    assert [cause(), cause()] == ["trigger", None]


def test_a_decorated_function_of_a_plain_job_runs_only_the_latest_tick(manual):
    ticks = []
    work = manual.job("j", every="1h").once_per_tick(
        lambda: ticks.append(ticklease.current_tick().at)
    )
    work()
    manual.advance("3h")
    work()
    assert ticks == [hour(0), hour(3)]
    assert manual.metrics().skips_already_ran == 0


def test_a_store_error_after_a_decorated_function_has_run_is_only_logged(
    client, monkeypatch, caplog
):
    def fail_afterwards(call):
        wait(call)
        raise ticklease.UnavailableError("the store has gone")

    def work():
        monkeypatch.setattr(ticklease._threads._work, "wait", fail_afterwards)
        return "done"

    wait = ticklease._threads._work.wait
    decorated = client.job("j", every=ONE_TICK).once_per_tick(work)
    assert decorated() == "done"
    assert "'j' has run, but may owe more: the store has gone" in caplog.messages
    with pytest.raises(ticklease.UnavailableError):
        decorated()


def test_a_decorated_functions_own_error_is_raised_after_a_run_that_succeeded(behind):
    def work():
        if ticklease.current_tick().at == hour(2):
            raise ticklease.UnavailableError("another store has gone")

    with pytest.raises(ticklease.UnavailableError):
        behind.once_per_tick(work)()


@pytest.mark.store
def test_a_stopped_loop_hands_over_to_another_replica(client, other):
    pages, at_page_five, finished = [], threading.Event(), threading.Event()

    def work(tick):
        for page in range(int(tick.checkpoint or 0), 40):
            if page == 5 and not at_page_five.is_set():
                at_page_five.set()
                assert tick.wait_stopping(MAX_WAIT)
            if tick.is_stopping():
                return tick.hand_over()
            pages.append(page)
            tick.save_checkpoint(b"%d" % (page + 1))
        finished.set()

    options = {"every": ONE_TICK, "run_on_start": True, "grace": LONG, "checkpoint_per_tick": True}
    with client.job("j", **options).start(work):
        assert at_page_five.wait(MAX_WAIT)
        there = other.job("j", **options).start(work)
    with there:
        assert finished.wait(MAX_WAIT)
    assert pages == list(range(40))
    assert [(e.owner, e.attempt, e.outcome) for e in client.history("j")] == [
        ("there", 1, "success"),
        ("here", 1, "handed_over"),
    ]


async def test_async_work_can_hand_over_as_it_is_cancelled(connect_aio):
    started = asyncio.Event()

    async def work(tick):
        started.set()
        try:
            await asyncio.sleep(LONG)
        except asyncio.CancelledError:
            tick.hand_over()
            raise

    async with connect_aio() as client:
        job = client.job("j", every=ONE_TICK, run_on_start=True, grace=1)
        async with await job.start(work):
            await started.wait()
        assert outcomes(await job.history()) == ["handed_over"]

        started.clear()
        caller = asyncio.create_task(job.run_owed(work))
        await started.wait()
        caller.cancel()
        with pytest.raises(asyncio.CancelledError):
            await caller
        assert outcomes(await job.history()) == ["handed_over"] * 2


def test_work_that_raises_after_a_hand_over_has_failed(client):
    job = client.job("j", every=ONE_TICK)
    with pytest.raises(KeyError):
        job.try_run(lambda tick: {}[tick.hand_over()])
    assert outcomes(job.history()) == ["failure"]
