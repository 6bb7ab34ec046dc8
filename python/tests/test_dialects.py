"""Cron text and zones mean what they mean to APScheduler, Celery and Python."""

import itertools
import logging
import random
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import pytest
from apscheduler.triggers.cron import CronTrigger
from celery import Celery
from celery.schedules import crontab

import ticklease
from support import until

START = datetime(2027, 6, 1, tzinfo=timezone.utc)
END = datetime(2028, 6, 1, tzinfo=timezone.utc)
EXPRESSIONS = 300
MONTHS = ["jan", "Feb", "MAR", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["sun", "Mon", "TUE", "wed", "thu", "fri", "sat"]


def apscheduler_times(text, zone, start):
    trigger = CronTrigger.from_crontab(text, zone)
    trigger.end_date = END  # or it looks for 31 February until the year 9999
    time = start
    while time := trigger.get_next_fire_time(None, time + timedelta(seconds=1)):
        time = time.astimezone(timezone.utc)
        yield time


def celery_times(text, zone, start):
    schedule, time = crontab.from_string(text), start
    schedule.app = Celery(set_as_current=False)
    schedule.app.conf.timezone = zone
    schedule.nowfun = lambda: time.astimezone(zone)
    while True:
        time += schedule.remaining_estimate(time.astimezone(zone))
        yield time


SCHEDULERS = {"apscheduler": apscheduler_times, "celery": celery_times}


def generate(dice, dialect):
    """Make an expression that fires a few times a day at most."""

    def clock(count):
        first, step = dice.randrange(count), dice.randrange(count // 3, count)
        near, far = (first + 2) % count, dice.randrange(count)
        forms = [f"{first}-{near}", f"{first},{far}", f"*/{step}", f"{first}/{step}"]
        return dice.choice([*forms, f"{first}-{far}/{step}"])

    def calendar(numbers, names, *special):
        def item():
            first, last = dice.choices(names if names and dice.random() < 0.4 else numbers, k=2)
            step = dice.randint(1, 5)
            forms = [f"{first}", f"{first}-{last}", f"{first}-{last}/{step}", f"*/{step}"]
            return dice.choice([*forms, f"{first}/{step}", *special])

        return dice.choice(["*", item(), item(), f"{item()},{item()}"])

    minute, hour = dice.randrange(60), dice.randrange(24)
    minute, hour = dice.choice([(minute, hour), (clock(60), hour), (minute, clock(24))])
    day = calendar(range(1, 32), [], *(["last"] if dialect == "apscheduler" else []))
    weekdays = WEEKDAYS + (["sunday", "thurs"] if dialect == "celery" else [])
    return f"{minute} {hour} {day} {calendar(range(1, 13), MONTHS)} {calendar(range(7), weekdays)}"


@pytest.mark.parametrize("dialect", SCHEDULERS)
def test_a_dialect_has_the_fire_times_of_its_scheduler_for_a_year(client, dialect, caplog):
    caplog.set_level(logging.ERROR, "ticklease")
    dice, compared, refused = random.Random(1), 0, []
    while compared < EXPRESSIONS:
        text, zone = generate(dice, dialect), ZoneInfo(dice.choice(["UTC", "Asia/Kolkata"]))
        try:
            times = SCHEDULERS[dialect](text, zone, START)
            theirs = list(itertools.takewhile(lambda time: time < END, times))
        except (ValueError, RuntimeError):
            continue  # the scheduler refuses it
        try:
            job = client.job("j", cron=text, dialect=dialect, tz=zone)
        except ticklease.InvalidArgumentError as error:
            refused += [str(error)] if theirs else []
            continue
        assert [time for time in job.ticks(START, len(theirs) + 1) if time < END] == theirs, text
        compared += bool(theirs)
    print(f"{dialect}: {compared} compared, {len(refused)} refused")
    assert [why for why in refused if " field " not in why] == []
    assert len(refused) <= EXPRESSIONS // 20, refused


@pytest.mark.parametrize(
    ("dialect", "skipped", "repeated"),
    [("apscheduler", ["01:30"], ["00:30", "01:30"]), ("celery", ["01:30"], ["00:30"])],
)
def test_the_schedulers_differ_when_clocks_change_as_the_manual_says(dialect, skipped, repeated):
    for day, expected in [("2027-03-28", skipped), ("2027-10-31", repeated)]:
        start = datetime.fromisoformat(f"{day}T00:00+00:00") - timedelta(hours=12)
        times = itertools.islice(
            SCHEDULERS[dialect]("30 2 * * *", ZoneInfo("Europe/Paris"), start), 3
        )
        assert [f"{time:%H:%M}" for time in times if f"{time:%F}" == day] == expected


@pytest.mark.parametrize(
    "zone",
    [
        ZoneInfo("America/New_York"),
        ZoneInfo("Etc/GMT+8"),
        timezone.utc,
        timezone(timedelta(hours=1), "CET"),
        timezone(-timedelta(hours=3, minutes=30)),
    ],
    ids=str,
)
def test_tz_takes_pythons_zones(client, zone):
    ticks = client.job("j", cron="0 12 1 * *", tz=zone).ticks(START, 12)
    assert {f"{tick.astimezone(zone):%d %H:%M}" for tick in ticks} == {"01 12:00"}


def test_a_zone_with_neither_a_name_nor_one_offset_is_refused(client):
    class Seasonal(tzinfo):
        def utcoffset(self, time):
            return time and timedelta(hours=time.month // 7)

    with pytest.raises(ticklease.InvalidArgumentError, match="Seasonal with no IANA name"):
        client.job("j", cron="@daily", tz=Seasonal())


@pytest.mark.parametrize(
    ("options", "reading"),
    [({"cron": "*/90 * * * *"}, "matches only 0"), ({"every": "3,600s"}, "is read as 3s600ms")],
)
def test_a_likely_slip_is_logged_with_its_reading(client, caplog, options, reading):
    client.job("j", **options)
    until(lambda: any(reading in record.getMessage() for record in caplog.records))
