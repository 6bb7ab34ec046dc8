"""Python's values, in the forms that the native module takes."""

import operator
import sys
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any, TypeAlias

from ._errors import InvalidArgumentError

Duration: TypeAlias = float | timedelta | str
"""Seconds, a `timedelta`, or text such as `"1h30m"`."""

Keys: TypeAlias = str | Iterable[str]
"""One key, or several that are taken together."""

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MICROSECOND = timedelta(microseconds=1)


def native_duration(value: Duration | None, name: str = "a duration") -> float | str | None:
    return None if value is None else _native_value(value, name)


def _native_value(value: Duration, name: str) -> float | str:
    if isinstance(value, (str, bool)):
        return value
    if isinstance(value, timedelta):
        return float(value.total_seconds())
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} cannot be given as {type(value).__name__}")
    return float(value)


def options_in(arguments: dict[str, Any], *others: str) -> dict[str, float | str]:
    """Give the options among a function's arguments: all that are set, but for the `others`.

    A function passes its `locals()` in its first statement, so only its signature lists them.
    """
    # Most are left at their defaults, and a loop is quicker than a comprehension for so few.
    options: dict[str, float | str] = {}
    for name, value in arguments.items():
        if value is not None and name not in others:
            options[name] = _native_value(value, name)
    return options


def native_bool(value: bool) -> bool:
    """Convert what equals a `bool`, such as NumPy's. The native module refuses anything else."""
    return bool(value) if value in (False, True) else value


def flag(name: str, value: bool) -> bool:
    """Check an argument that chooses between two native calls."""
    if value not in (False, True):
        raise TypeError(f"{name} cannot be given as {type(value).__name__}")
    return bool(value)


def native_zone(zone: str | tzinfo | None) -> str | None:
    """Give a zone's IANA name, or its offset if that is all it has."""
    if not isinstance(zone, tzinfo):
        return zone
    # zoneinfo calls the name `key`, and pytz calls it `zone`.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    if isinstance(name, str):
        return name
    # Only a zone whose offset never changes can tell it without a date.
    offset = zone.utcoffset(None)
    if offset is None:
        raise InvalidArgumentError(
            f"tz is a {type(zone).__name__} with no IANA name; give one such as 'Europe/Paris'"
        )
    return str(timezone(offset))


def native_keys(keys: Keys) -> list[str]:
    return [keys] if isinstance(keys, str) else list(keys)


def epoch_micros(at: datetime | None, name: str = "at") -> int | None:
    if at is None:
        return None
    if not isinstance(at, datetime) or at.utcoffset() is None:
        given = at.isoformat() if isinstance(at, datetime) else f"of type {type(at).__name__}"
        raise InvalidArgumentError(f"{name} is {given}; give a datetime that has a time zone")
    return operator.index((at - EPOCH) // MICROSECOND)


def native_count(name: str, value: int) -> int:
    if value < 0:
        raise InvalidArgumentError(f"{name} must not be negative")
    return operator.index(min(value, sys.maxsize))


def native_limit(limit: int | None) -> int | None:
    return None if limit is None else native_count("limit", limit)
