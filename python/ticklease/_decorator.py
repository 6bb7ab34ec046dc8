"""`once_per_tick`. A job of either API takes both kinds of function, so this needs both runners."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar, overload

from . import _native, _threads, _work
from ._errors import InvalidArgumentError

P = ParamSpec("P")
T = TypeVar("T")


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
            from . import _asyncio

            @functools.wraps(function)
            async def awaited(*args: P.args, **kwargs: P.kwargs) -> Any:
                start = self._native.try_run(None)
                ran = await _asyncio.try_run(start, lambda _: function(*args, **kwargs))
                return ran.value if ran else None

            return awaited

        @functools.wraps(function)
        def called(*args: P.args, **kwargs: P.kwargs) -> Any:
            start = self._native.try_run(None)
            ran = _threads.try_run(start, lambda _: function(*args, **kwargs))
            return ran.value if ran else None

        return called
