"""What needs no broker. `frameworks` has real workers."""

import itertools
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from celery import Celery
from celery.exceptions import Ignore, Retry
from celery.schedules import BaseSchedule, crontab, schedule

import ticklease
from support import code_blocks
from ticklease.celery import OncePerTick, TickFailedError, get_client

MIDNIGHT = datetime(2027, 1, 1, tzinfo=timezone.utc)


@pytest.fixture
def app(manual_url):
    with Celery(broker="memory://", backend="cache+memory://", set_as_current=False) as app:
        app.conf.ticklease = {"url": manual_url}
        yield app


def declare(app, *entries, **options):
    app.conf.beat_schedule = {f"entry-{n}": {"task": "t"} | one for n, one in enumerate(entries)}

    @app.task(base=OncePerTick, name="t", shared=False, ticklease=options)
    def task(*args, **kwargs):
        tick = ticklease.current_tick()
        return tick.key, tick.at

    return task


@pytest.mark.parametrize(
    "given",
    [
        crontab(minute="*/20", hour="1-3"),
        crontab(minute=0, hour=3, day_of_week="monday,fri"),
        crontab(minute=[5, 35], hour={22}, day_of_month="1-7", day_of_week=1),
        crontab(minute=30, hour=range(24), day_of_week="*/2"),
        crontab(minute=0, hour=0, day_of_month=15, month_of_year="2-12/3"),
    ],
)
def test_a_job_has_the_ticks_of_its_crontab_in_the_applications_zone(app, given):
    app.conf.timezone = "Asia/Tokyo"
    tokyo = ZoneInfo("Asia/Tokyo")
    days = ((MIDNIGHT + timedelta(days=n)).astimezone(tokyo) for n in range(1, 2000))
    times = (
        day.replace(hour=hour, minute=minute)
        for day in days
        if day.month in given.month_of_year
        and day.day in given.day_of_month
        and day.isoweekday() % 7 in given.day_of_week
        for hour in sorted(given.hour)
        for minute in sorted(given.minute)
    )
    after = datetime(2027, 1, 1, 23, 59, 30, tzinfo=tokyo)
    ticks = declare(app, {"schedule": given}).job().ticks(after, 15)
    assert ticks == list(itertools.islice(times, 15))


@pytest.mark.parametrize("period", [90, 90.0, timedelta(seconds=90), schedule(90)])
def test_a_period_is_taken_in_each_of_its_forms(app, period):
    assert declare(app, {"schedule": period}).job().status().schedule == "every 1m30s"


def test_a_task_with_a_schedule_of_its_own_needs_no_entry(app):
    app.conf.timezone = "Asia/Tokyo"
    job = declare(app, cron="0 3 * * *").job()
    assert (job.name, job.status().schedule) == ("t", "0 3 * * * Asia/Tokyo")


def test_each_entry_of_a_task_is_a_job_of_its_own(app):
    task = declare(app, {"schedule": 60, "args": ("eu",)}, {"schedule": 60, "kwargs": {"in": "us"}})
    assert task.apply(["eu"]).get() == ("entry-0", MIDNIGHT)
    assert task.apply(kwargs={"in": "us"}).get() == ("entry-1", MIDNIGHT)
    assert task.apply(["eu"]).state == "IGNORED"
    with pytest.raises(ticklease.InvalidArgumentError, match="none has these arguments"):
        task("asia")


@pytest.mark.parametrize(
    ("entries", "options", "message"),
    [
        ([], {}, "no entry in beat_schedule"),
        ([{"schedule": 1}, {"schedule": 2}], {}, "give each its own arguments"),
        ([{"schedule": BaseSchedule()}], {}, "only a period or a crontab"),
        ([{"schedule": 1}], {"atempts": 2}, "the job 'entry-0' cannot run: .*atempts"),
    ],
)
def test_a_mistake_in_a_task_is_named(app, entries, options, message):
    with pytest.raises(ticklease.InvalidArgumentError, match=message):
        declare(app, *entries, **options).apply().get()


def test_the_setting_is_a_dict_or_a_function(app, client):
    assert get_client(app) is get_client(app)
    app.conf.ticklease = lambda: client
    assert get_client(app) is client
    for wrong in (None, "redis://cache", dict):
        app.conf.ticklease = wrong
        with pytest.raises(ticklease.InvalidArgumentError, match="name the store"):
            get_client(app)


def test_a_direct_call_claims_the_tick_and_a_message_runs_all_that_is_owed(app):
    task = declare(app, {"schedule": 3600}, catch_up="1d", name="hourly")
    assert (task(), task()) == (("hourly", MIDNIGHT), None)
    get_client(app).advance("3h")
    assert task.apply().get() == ("hourly", MIDNIGHT + timedelta(hours=3))
    assert [run.outcome for run in task.job().history()] == ["success"] * 4


def redeliver(task, sent):
    headers = {"ticklease_redelivered": True, "ticklease_sent": sent.isoformat()}
    return task.apply(headers=headers)


@pytest.mark.parametrize("history", [0, 20])
def test_a_redelivery_answers_for_a_lost_run_only_if_that_may_be_its_own(app, history):
    task = declare(app, {"schedule": 3600}, history=history)
    task.job().try_tick().let_expire()
    get_client(app).advance("90m")
    # As from a beat whose clock is ahead.
    with pytest.raises(TickFailedError, match=r"T00:00:00.* ended as lost"):
        redeliver(task, MIDNIGHT + timedelta(seconds=20)).get()
    later = MIDNIGHT + timedelta(hours=1)
    assert redeliver(task, later).get() == ("entry-0", later)


def test_a_message_says_when_it_was_sent_and_keeps_its_other_headers(app):
    before = datetime.now(timezone.utc)
    declare(app, {"schedule": 60}).apply_async(headers={"tenant": "a"}, queue="headers")
    with app.connection() as connection, connection.SimpleQueue("headers") as queue:
        headers = queue.get_nowait().headers
    assert headers["tenant"] == "a"
    assert before <= datetime.fromisoformat(headers["ticklease_sent"]) <= datetime.now(timezone.utc)


def test_the_pages_task_runs_at_its_tick_and_once_more_by_hand(manual_url, capsys):
    program, by_hand = code_blocks("docs/celery.md")
    program = program.replace("redis://cache", "memory://").replace(
        "app.task(", "app.task(shared=0,"
    )
    exec(program.replace("postgres://app@db/app", manual_url), names := {"__name__": "tasks"})
    with names["app"] as app:
        app.conf.task_always_eager = True
        get_client(app).advance("3h")
        for _ in "ab":
            names["send_invoices"].delay()
        exec(by_hand, names)
        runs = get_client(app).history("invoices")
    assert [run.cause for run in runs] == ["trigger", "schedule"]
    assert capsys.readouterr().out.count("for 2027-01-01 03:00") == 2


def deliver(task, headers):
    """As a worker does. An eager call is never sent again."""
    task.push_request(id="a", called_directly=False, headers=headers, delivery_info={})
    try:
        return task()
    finally:
        task.pop_request()


@pytest.mark.parametrize("is_a_second_attempt", [False, True])
def test_a_message_comes_again_until_its_job_has_a_permit(app, is_a_second_attempt):
    task = declare(app, {"schedule": 3600}, limit="syncs=1", attempts=2)
    headers = {}
    if is_a_second_attempt:
        task.job().try_tick().let_expire()
        get_client(app).advance("10m")
        headers["ticklease_tick"] = MIDNIGHT.isoformat()
    slots = get_client(app).semaphore("syncs", 1)
    with slots.acquire(wait=0), pytest.raises(Retry, match="waiting for a permit") as retry:
        deliver(task, headers)
    assert deliver(task, retry.value.sig.options["headers"]) == ("entry-0", MIDNIGHT)


def test_a_message_that_waits_for_a_permit_gives_way_to_later_ones(app):
    task = declare(app, {"schedule": 3600}, limit="syncs=1")
    sent = datetime.now(timezone.utc) - timedelta(hours=2)
    slots = get_client(app).semaphore("syncs", 1)
    with slots.acquire(wait=0), pytest.raises(Ignore, match="limited"):
        deliver(task, {"ticklease_sent": sent.isoformat()})


def test_a_redelivery_passes_over_a_lost_run_that_was_made_good(app):
    task = declare(app, {"schedule": 3600}, attempts=2)
    task.job().try_tick().let_expire()
    get_client(app).advance("10m")
    assert task() == ("entry-0", MIDNIGHT)
    get_client(app).advance("50m")
    # The message has waited in the queue through all that, and then its own worker dies.
    task.job().try_tick().let_expire()
    get_client(app).advance("10m")
    assert redeliver(task, MIDNIGHT).get() == ("entry-0", MIDNIGHT + timedelta(hours=1))
