"""Turns the native module's JSON into the classes of `_reports`."""

import dataclasses
import functools
import json
import types
from datetime import datetime, timezone
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


def one(report: type[T], text: str | None) -> T:
    return cast("T", _convert(report, json.loads(text or "null")))


def optional(report: type[T], text: str) -> T | None:
    return one(report, text)


def many(report: type[T], text: str | None) -> list[T]:
    return [_convert(report, item) for item in json.loads(text or "[]")]


def page(report: type[T], text: str) -> list[T]:
    return [_convert(report, fields) for fields in json.loads(text)["items"]]


def field(report: type[T], text: str, name: str) -> T:
    return build(report, json.loads(text)[name])


def build(report: type[T], fields: dict[str, Any]) -> T:
    hints = _hints(report)  # type: ignore[arg-type]  # mypy does not see that a class is hashable.
    return report(**{name: _convert(hint, fields[name]) for name, hint in hints.items()})


@functools.cache
def _hints(report: type) -> dict[str, Any]:
    return get_type_hints(report)


def _convert(hint: Any, value: Any) -> Any:
    if value is None:
        return None
    if isinstance(hint, types.UnionType):
        hint = get_args(hint)[0]
    if get_origin(hint) is list:
        return [_convert(get_args(hint)[0], item) for item in value]
    if hint is datetime:
        return _time(value)
    return (
        build(hint, value) if isinstance(hint, type) and dataclasses.is_dataclass(hint) else value
    )


def _time(text: str) -> datetime:
    # Before Python 3.11, `fromisoformat` takes neither a "Z" nor nanoseconds.
    seconds, _, fraction = text.removesuffix("Z").partition(".")
    microsecond = int(fraction[:6].ljust(6, "0"))
    return datetime.fromisoformat(seconds).replace(microsecond=microsecond, tzinfo=timezone.utc)
