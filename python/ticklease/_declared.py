"""A job that is declared with a decorator, before there is a client to make it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._errors import InvalidArgumentError
from ._work import require_work


@dataclass(frozen=True)
class Declared:
    name: str
    work: Callable[[Any], Any]
    # The keywords of `Client.job`, which is the only one to know them.
    options: dict[str, Any]

    def __post_init__(self) -> None:
        """Refuse work that would fail at each tick."""
        require_work(self.work)
        try:
            # A decorator may supply further arguments.
            inspect.signature(self.work, follow_wrapped=False).bind(None)
        except TypeError:
            raise InvalidArgumentError(
                f"the function of the job {self.name!r} must take one argument, its tick"
            ) from None


def check_name(name: object) -> None:
    if not isinstance(name, str | None):
        raise TypeError(
            f"a job's name cannot be given as {type(name).__name__}; the decorator needs a "
            "schedule, as in job(every=60)"
        )


def name_of(work: object) -> str:
    name = getattr(work, "__name__", None)
    if not isinstance(name, str) or not name.isidentifier():
        raise InvalidArgumentError("this work has no name of its own, so give the job one")
    return name
