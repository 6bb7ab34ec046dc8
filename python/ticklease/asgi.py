"""Jobs that live as long as an ASGI application, such as one of FastAPI or Starlette."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar

from . import aio
from ._asyncio import wait
from ._blocking._client import Client as BlockingClient
from ._declared import Declared, check_name, name_of
from ._errors import ClosedError, InvalidArgumentError
from ._threads import Running as BlockingRunning
from ._work import is_async

__all__ = ["Jobs"]

WorkT = TypeVar("WorkT", bound=Callable[[Any], object])


class Jobs:
    """An application's jobs, and the lifespan that starts and drains them."""

    def __init__(self, url: str | None = None, **options: Any) -> None:
        """Nothing connects before the lifespan starts.

        Args:
            url: The store.
            options: Those of `connect`. Here `lazy` is on unless you turn it off, so that the
                application starts while the store is down.
        """
        self.url: str | None = url
        """The store. A test may replace it before the lifespan starts, also for a `connection`."""
        self._options = options
        self._declared: dict[str, Declared] = {}
        self._client: aio.Client | None = None
        if url is not None and options.get("connection") is not None:
            raise InvalidArgumentError("give a URL or connection, not both")

    @property
    def client(self) -> aio.Client:
        """The client that runs the jobs. Outside the lifespan this raises `ClosedError`."""
        if self._client is None:
            raise ClosedError("the jobs are not running; give jobs.lifespan to the application")
        return self._client

    def job(self, name: str | None = None, **options: Any) -> Callable[[WorkT], WorkT]:
        """Declare the decorated function, which takes the tick, as a job. It is left unchanged.

        An `async` function runs as a task, and any other on a thread of its own.

        Args:
            name: The job's name. The default is the function's.
            options: Those of `Client.job`, with `every` or `cron` among them.
        """
        check_name(name)

        def declare(work: WorkT) -> WorkT:
            declared = Declared(name_of(work) if name is None else name, work, options)
            if self._client is not None:
                raise InvalidArgumentError(f"declare {declared.name!r} before the lifespan starts")
            if self._declared.setdefault(declared.name, declared) is not declared:
                raise InvalidArgumentError(f"two jobs are named {declared.name!r}")
            return work

        return declare

    @contextlib.asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """Run the jobs during the block. At its end, tell their work to stop, and wait for it.

        Give it to the application as `lifespan=`, or enter it last in a lifespan of your own.
        """
        if self._client is not None:
            raise InvalidArgumentError("the jobs are already running")
        options = {"lazy": True, **self._options}
        if self.url is not None and options.pop("connection", None) is not None:
            options.pop("schema", None)
        client = self._client = await aio.connect(self.url, **options)
        loops: list[aio.Running | BlockingRunning] = []
        try:
            async with client:
                # All are made before one is started, so that a bad one costs no other a tick.
                jobs = [(one, _make(client, one)) for one in self._declared.values()]
                blocking = BlockingClient(client._native, client._lender)
                try:
                    for declared, job in jobs:
                        if is_async(declared.work):
                            loops.append(await job.start(declared.work))
                        else:
                            twin = blocking.job(declared.name, **declared.options)
                            loops.append(twin.start(declared.work))
                    yield
                finally:
                    # Before the close, so that work can use the client while it winds up.
                    await _stop_together(loops)
        finally:
            self._client = None


async def _stop_together(loops: list[aio.Running | BlockingRunning]) -> None:
    stops = [
        one.stop() if isinstance(one, aio.Running) else wait(one._task.stop()) for one in loops
    ]
    for result in await asyncio.gather(*stops, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result


def _make(client: aio.Client, declared: Declared) -> aio.Job:
    try:
        return client.job(declared.name, **declared.options)
    except (InvalidArgumentError, TypeError) as error:
        raise InvalidArgumentError(f"the job {declared.name!r} cannot run: {error}") from None
