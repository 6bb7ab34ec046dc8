"""The parts of a job that the blocking and asyncio APIs share, and the decorator."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar, overload

from . import _native, _work
from ._errors import InvalidArgumentError

P = ParamSpec("P")
T = TypeVar("T")


class BaseJob:
    def __init__(self, name: str, native: _native.Job, client: _native.Client) -> None:
        self._name = name
        self._native = native
        self._client = client

    @property
    def name(self) -> str:
        """The job's name, which is its key."""
        return self._name

    @overload
    def once_per_tick(
        self, function: Callable[P, Coroutine[Any, Any, T]]
    ) -> Callable[P, Coroutine[Any, Any, T | None]]: ...

    @overload
    def once_per_tick(self, function: Callable[P, T]) -> Callable[P, T | None]: ...

    def once_per_tick(self, function: Callable[P, Any]) -> Callable[P, Any]:
        """Decorate a function, sync or async, that your own scheduler calls on every replica.

        Each call is a `try_run`. It returns the function's result on the replica that wins the
        tick, and `None` on the others. The function's arguments are unchanged; it can get its
        tick from `current_tick()`.
        """
        _work.require_callable(function)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InvalidArgumentError(
                "a generator would run after its tick; wrap it in a function"
            )

        if _work.is_async(function):
            # Here, so that a program without asyncio does not pay for importing it.
            from .aio import _work as async_work

            @functools.wraps(function)
            async def awaited(*args: P.args, **kwargs: P.kwargs) -> Any:
                start = self._native.try_run(None)
                ran = await async_work.try_run(start, lambda _: function(*args, **kwargs))
                return ran.value if ran else None

            return awaited

        @functools.wraps(function)
        def called(*args: P.args, **kwargs: P.kwargs) -> Any:
            ran = _work.try_run(self._native.try_run(None), lambda _: function(*args, **kwargs))
            return ran.value if ran else None

        return called

    def __repr__(self) -> str:
        return f"<Job {self._name!r}>"
