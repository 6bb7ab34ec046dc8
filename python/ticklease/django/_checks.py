"""Django's system checks. None of them touches the store."""

from __future__ import annotations

from typing import Any

from django.core import checks

from .._blocking._client import connect
from .._errors import Error
from . import _jobs, _settings


def check_settings(**_: Any) -> list[checks.CheckMessage]:
    try:
        _settings.concurrency()
        options = _settings.connect_options()
        options["lazy"] = True
        connect(**options).close()
    except (Error, TypeError) as error:
        return [checks.Error(str(error), obj="settings.TICKLEASE", id="ticklease.E001")]
    return []


def check_jobs(**_: Any) -> list[checks.CheckMessage]:
    errors: list[checks.CheckMessage] = []
    with connect("memory://django-checks") as client:
        for declared in _jobs.declared.values():
            try:
                _jobs.make(client, declared)
            except Error as error:
                place = declared.work.__module__
                errors.append(checks.Error(str(error), obj=place, id="ticklease.E002"))
    return errors
