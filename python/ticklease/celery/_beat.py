"""Takes a job's name and schedule from `beat_schedule`, so that they are written once."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, NamedTuple

from celery import Task, schedules

from .._errors import InvalidArgumentError

# In crontab's order, with the number of values that each has.
_FIELDS = {"minute": 60, "hour": 24, "day_of_month": 31, "month_of_year": 12, "day_of_week": 7}


class Described(NamedTuple):
    name: str
    # The keywords of `Client.job`.
    options: dict[str, Any]


def describe(task: Task, args: object, kwargs: object) -> Described:
    """Give the job that a message with these arguments is for."""
    jobs = describe_all(task)
    if len(jobs) == 1:
        return next(iter(jobs.values()))
    if (job := jobs.get(_key(args, kwargs))) is None:
        raise InvalidArgumentError(
            f"{task.name} has several entries in beat_schedule, and none has these arguments"
        )
    return job


def describe_all(task: Task) -> dict[str, Described]:
    """Give the task's jobs by their arguments, which are all that tells its messages apart."""
    if not isinstance(task.ticklease, Mapping):
        raise InvalidArgumentError(f"the option ticklease of {task.name} must be a dict")
    options = dict(task.ticklease)
    name = options.pop("name", None)
    if "every" in options or "cron" in options:
        zone = {"tz": task.app.timezone} if "cron" in options else {}
        return {"": Described(name or task.name, zone | options)}

    jobs: dict[str, Described] = {}
    for entry_name, entry in task.app.conf.beat_schedule.items():
        if entry.get("task") == task.name:
            job = Described(name or entry_name, _schedule(task, entry.get("schedule")) | options)
            key = _key(entry.get("args"), entry.get("kwargs"))
            if key in jobs or (jobs and name):
                raise InvalidArgumentError(
                    f"{task.name} has several entries in beat_schedule; give each its own "
                    "arguments, and leave the jobs' names to the entries"
                )
            jobs[key] = job
    if not jobs:
        raise InvalidArgumentError(
            f"{task.name} has no entry in beat_schedule; add one, or give the task a schedule, as "
            'in ticklease={"every": 60}'
        )
    return jobs


def _key(args: Any, kwargs: Any) -> str:
    # As a message has them, where a tuple has become a list.
    return json.dumps([args or [], kwargs or {}], sort_keys=True, default=str)


def _schedule(task: Task, schedule: object) -> dict[str, Any]:
    if isinstance(schedule, schedules.crontab):
        cron = " ".join(_field(schedule, name, size) for name, size in _FIELDS.items())
        return {"cron": cron, "dialect": "celery", "tz": task.app.timezone}
    period = schedule.run_every if isinstance(schedule, schedules.schedule) else schedule
    if not isinstance(period, int | float | timedelta):
        raise InvalidArgumentError(
            f"{task.name} has a schedule of type {type(schedule).__name__}; ticklease can follow "
            "only a period or a crontab"
        )
    return {"every": period}


def _field(crontab: schedules.crontab, name: str, size: int) -> str:
    # Text is kept where it can be, because a step follows the clock's changes and a list does not.
    given = getattr(crontab, f"_orig_{name}", None)
    if isinstance(given, str) and re.fullmatch(r"[\d*/,-]+", given):
        return given
    values = sorted(getattr(crontab, name))
    return "*" if len(values) == size else ",".join(map(str, values))
