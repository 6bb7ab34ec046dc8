"""The base class."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from datetime import datetime, timezone
from types import MappingProxyType
from typing import Any, NoReturn

from celery import Task, signals
from celery.exceptions import Ignore, Retry

from .._blocking._job import Job
from .._errors import Error, InvalidArgumentError
from .._process import logger
from . import _beat
from ._client import get_client
from ._delivery import SENT, Again, Delivery, Done, Failed, Skipped


class TickFailedError(Exception):
    """The task's tick failed or lost its worker, and gets no further attempt."""


# Results and tracebacks show the public name.
TickFailedError.__module__ = "ticklease.celery"


class OncePerTick(Task):  # type: ignore[misc]
    """A task that runs once per tick, however many beats send it. Give it as `base=`.

    It ends as `SUCCESS` only if it ran the function to its end and kept its lease. A copy that
    had nothing to run ends as `REVOKED`. The function gets its tick from `current_tick()`.
    """

    ticklease: Mapping[str, Any] = MappingProxyType({})
    """The arguments of `Client.job`. The name and the schedule default to those of the task's
    entry in `beat_schedule`."""
    acks_late: bool = True
    """So that the broker delivers the message again if the whole worker dies."""
    reject_on_worker_lost: bool = True
    """So that it does the same if one process of the worker's pool dies."""

    def job(self, *args: Any, **kwargs: Any) -> Job:
        """Give the task's job. If it has several entries, give the arguments of one."""
        return self._make(_beat.describe(self, args, kwargs))

    def apply_async(self, *args: Any, **options: Any) -> Any:
        """Send the task as Celery does, with a header that says when."""
        headers = {SENT: datetime.now(timezone.utc).isoformat(), **(options.get("headers") or {})}
        return super().apply_async(*args, **options | {"headers": headers})

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        request = self.request
        described = _beat.describe(self, args, kwargs)
        job = self._make(described)
        if request.called_directly:
            return job.once_per_tick(super().__call__)(*args, **kwargs)

        # The delivery writes to them, and a retry passes them on, also one of the function's own.
        request.headers = dict(request.headers or {})
        delivery = Delivery(
            job,
            request.headers,
            attempts=described.options.get("attempts") or 1,
            is_redelivered=bool((request.delivery_info or {}).get("redelivered")),
        )
        match delivery.serve(functools.partial(self.run, *args, **kwargs)):
            case Done(value):
                return value
            case Skipped(reason):
                self._revoke(f"{job.name!r} was not run here: {reason}")
            case Again(seconds, cause) if not request.is_eager:
                self._send_again(seconds, cause)
            case Again(_, cause) | Failed(cause):
                raise cause if isinstance(cause, Exception) else TickFailedError(cause)

    def _make(self, described: _beat.Described) -> Job:
        client = get_client(self.app)
        try:
            return client.job(described.name, **described.options)
        except (InvalidArgumentError, TypeError) as error:
            raise InvalidArgumentError(f"the job {described.name!r} cannot run: {error}") from None

    def _revoke(self, reason: str) -> NoReturn:
        """End as Celery ends an expired message: ready, and with no success and no callbacks."""
        request = self.request
        if not request.is_eager:
            is_stored = not (self.ignore_result or request.ignore_result)
            self.backend.mark_as_revoked(request.id, reason, request, store_result=is_stored)
            if self.app.conf.worker_send_task_events:
                self.send_event("task-revoked", terminated=False, signum=None, expired=False)
        raise Ignore(reason)

    def _send_again(self, seconds: float, cause: Exception | str) -> NoReturn:
        """Do as `retry`, but use up none of the task's own `max_retries`."""
        message = self.signature_from_request(countdown=seconds)
        message.apply_async()
        if isinstance(cause, Exception):
            raise Retry(exc=cause, when=seconds, sig=message)
        raise Retry(cause, when=seconds, sig=message)


def _check_tasks(instance: Any, **_: Any) -> None:
    """Report a mistake when the worker starts, and not first at the job's tick."""
    for task in instance.app.tasks.values():
        if isinstance(task, OncePerTick):
            try:
                for described in _beat.describe_all(task).values():
                    task._make(described)
            except (Error, TypeError) as error:
                logger.error("the task %s will fail: %s", task.name, error)


signals.celeryd_after_setup.connect(_check_tasks)
