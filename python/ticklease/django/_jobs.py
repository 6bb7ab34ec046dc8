"""The jobs that the apps declare."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from .._blocking._client import Client
from .._blocking._job import Job
from .._blocking._lease import Tick
from .._declared import Declared, check_name, name_of
from .._errors import InvalidArgumentError
from .._work import is_async
from ._client import get_client

WorkT = TypeVar("WorkT", bound=Callable[[Tick], object])

declared: dict[str, Declared] = {}


def job(name: str | None = None, **options: Any) -> Callable[[WorkT], WorkT]:
    """Declare the decorated function, which takes the tick, as a job. It is left unchanged.

    Args:
        name: The job's name. For the function `cleanup` of `shop/jobs.py`, the default is
            `shop.cleanup`.
        options: Those of `Client.job`, with `every` or `cron` among them. The default of `tz`
            is the setting `TIME_ZONE`.
    """
    check_name(name)

    def declare(work: WorkT) -> WorkT:
        new = Declared(_default_name(work) if name is None else name, work, options)
        if is_async(work):
            raise InvalidArgumentError(
                f"the job {new.name!r} is async; write a plain function that uses async_to_sync"
            )
        # A module that is imported again declares its jobs again.
        old = declared.get(new.name)
        if old is not None and (old.work is work or _place(old.work) != _place(work)):
            raise InvalidArgumentError(
                f"two jobs are named {new.name!r}: {_place(old.work)} and {_place(work)}"
            )
        declared[new.name] = new
        return work

    return declare


def _default_name(work: Callable[[Tick], object]) -> str:
    name = name_of(work)
    app = f"{work.__module__}.".rsplit(".jobs.", 1)[0].removesuffix(".")
    return f"{app}.{name}"


def _place(work: Callable[[Tick], object]) -> str:
    return f"{work.__module__}.{getattr(work, '__qualname__', work)}"


def find(name: str) -> Declared:
    if name not in declared:
        known = ", ".join(sorted(declared)) or "none"
        raise InvalidArgumentError(f"no job is named {name!r}; the installed apps have {known}")
    return declared[name]


def make(client: Client, one: Declared) -> Job:
    from django.conf import settings

    options = dict(one.options)
    if options.get("cron") is not None and options.get("tz") is None:
        options["tz"] = None if settings.TIME_ZONE == "UTC" else settings.TIME_ZONE
    try:
        return client.job(one.name, **options)
    except (InvalidArgumentError, TypeError) as error:
        raise InvalidArgumentError(f"the job {one.name!r} cannot run: {error}") from None


def get_job(name: str) -> Job:
    """Give a declared job, to trigger it, to pause it or to read its status."""
    return make(get_client(), find(name))
