"""`once_per_tick`. A job of either API takes both kinds of function, so this needs both runners."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, ParamSpec, TypeVar, overload

from . import _native, _process, _threads, _work
from ._errors import ClosedError, Error

P = ParamSpec("P")
T = TypeVar("T")


class _Call:
    """One call of a decorated function, which may run it any number of times."""

    def __init__(self) -> None:
        self.result: Any = None
        # The job's name, once a run has returned without being cancelled, until the next begins.
        self._finished_job: str | None = None

    @contextlib.contextmanager
    def running(self, tick: _native.Lease) -> Iterator[None]:
        self._finished_job = None
        yield
        self._finished_job = None if tick.is_cancelled() else tick.key()

    @contextlib.contextmanager
    def keeping_result(self) -> Iterator[None]:
        """Log a failure to look for a further run. Raised, it would say that there was none."""
        try:
            yield
        except Error as error:
            name, cause = self._finished_job, error
            if name is None or not (error.is_transient() or isinstance(error, ClosedError)):
                raise
            _process.write_unless_exiting(
                lambda: _process.logger.warning("%r has run, but may owe more: %s", name, cause)
            )


class JobDecorator:
    _native: _native.Job

    @overload
    def once_per_tick(
        self, function: Callable[P, Coroutine[Any, Any, T]]
    ) -> Callable[P, Coroutine[Any, Any, T | None]]: ...

    @overload
    def once_per_tick(self, function: Callable[P, T]) -> Callable[P, T | None]: ...

    def once_per_tick(self, function: Callable[P, Any]) -> Callable[P, Any]:
        """Decorate a function, sync or async, that your own scheduler calls on every replica.

        Each call is a `run_owed`, so it also serves catch-up and triggers. It returns the result
        of the function's last run, or `None` if this replica won no tick. The function's arguments
        are unchanged; it can get its tick from `current_tick()`.
        """
        _work.require_work(function)

        if _work.is_async(function):
            # Here, so that a program without asyncio does not pay for importing it.
            from . import _asyncio

            @functools.wraps(function)
            async def awaited(*args: P.args, **kwargs: P.kwargs) -> Any:
                call = _Call()

                async def work(tick: _native.Lease) -> None:
                    with call.running(tick):
                        call.result = await function(*args, **kwargs)

                with call.keeping_result():
                    await _asyncio.run_each(self._native.run_owed(None), work)
                return call.result

            return awaited

        @functools.wraps(function)
        def called(*args: P.args, **kwargs: P.kwargs) -> Any:
            call = _Call()

            def work(tick: _native.Lease) -> object:
                with call.running(tick):
                    call.result = function(*args, **kwargs)
                # The runner refuses a coroutine.
                return call.result

            with call.keeping_result():
                _threads.run_each(self._native.run_owed(None), work)
            return call.result

        return called
