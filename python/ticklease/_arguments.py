"""Python's values, in the forms that the native module takes."""

import sys
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import TypeAlias

from ._errors import InvalidArgumentError

Duration: TypeAlias = float | timedelta | str
"""Seconds, a `timedelta`, or text such as `"1h30m"`."""

Keys: TypeAlias = str | Iterable[str]
"""One key, or several that are taken together."""

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MICROSECOND = timedelta(microseconds=1)


def setting(value: Duration | None, name: str = "a duration") -> float | str | None:
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} cannot be given as {type(value).__name__}")
    return float(value)


def settings(**values: Duration | None) -> dict[str, float | str | None]:
    # Most are left at their defaults, and a loop is quicker than a comprehension for so few.
    given: dict[str, float | str | None] = {}
    for name, value in values.items():
        if value is not None:
            given[name] = setting(value, name)
    return given


def key_list(keys: Keys) -> list[str]:
    return [keys] if isinstance(keys, str) else list(keys)


def micros(at: datetime | None) -> int | None:
    if at is None:
        return None
    if not isinstance(at, datetime) or at.utcoffset() is None:
        raise InvalidArgumentError(f"at is {at!r}; give a datetime that has a time zone")
    return (at - EPOCH) // MICROSECOND


def count(name: str, value: int) -> int:
    if value < 0:
        raise InvalidArgumentError(f"{name} is {value}; it must not be negative")
    return min(value, sys.maxsize)


def page_size(limit: int | None) -> int | None:
    return None if limit is None else count("limit", limit)
