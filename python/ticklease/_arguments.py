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
    if isinstance(value, timedelta):
        return value.total_seconds()
    if value is None or isinstance(value, str | bool):
        return value
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} cannot be given as {type(value).__name__}")
    return float(value)


def settings(**values: Duration | None) -> dict[str, float | str | None]:
    return {name: setting(value, name) for name, value in values.items()}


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
