"""Lets a call whose result is a context manager be used with `await` or with `async with`."""

from __future__ import annotations

import asyncio
import functools
import inspect
import sys
from collections.abc import Callable, Coroutine, Generator
from contextlib import AbstractAsyncContextManager
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
ManagerT = TypeVar("ManagerT", bound=AbstractAsyncContextManager[Any])


class Entering(Coroutine[Any, Any, ManagerT]):
    """A coroutine that `async with` also takes, to enter its result."""

    def __init__(self, coroutine: Coroutine[Any, Any, ManagerT]) -> None:
        self._coroutine = coroutine

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._coroutine.throw(*exception)

    def close(self) -> None:
        self._coroutine.close()

    def __await__(self) -> Generator[Any, None, ManagerT]:
        return self._coroutine.__await__()

    async def __aenter__(self) -> ManagerT:
        self._manager = await self._coroutine
        await self._manager.__aenter__()
        return self._manager

    async def __aexit__(self, *exception: Any) -> None:
        await self._manager.__aexit__(*exception)

    # asyncio and anyio read these of a task's coroutine.
    cr_await: Any = property(lambda self: self._coroutine.cr_await)
    cr_code: Any = property(lambda self: self._coroutine.cr_code)
    cr_frame: Any = property(lambda self: self._coroutine.cr_frame)
    cr_running: Any = property(lambda self: self._coroutine.cr_running)
    cr_suspended: Any = property(lambda self: self._coroutine.cr_suspended)


def also_async_context_manager(
    function: Callable[P, Coroutine[Any, Any, ManagerT]],
) -> Callable[P, Entering[ManagerT]]:
    @functools.wraps(function)
    def entering(*args: P.args, **kwargs: P.kwargs) -> Entering[ManagerT]:
        return Entering(function(*args, **kwargs))

    return entering


def async_context_method(
    method: Callable[P, Coroutine[Any, Any, ManagerT]],
) -> Callable[P, Entering[ManagerT]]:
    """The same for a method. It stays a coroutine function, so that its mock can be awaited."""
    entering = also_async_context_manager(method)
    if sys.version_info >= (3, 12):
        inspect.markcoroutinefunction(entering)
    else:
        vars(entering)["_is_coroutine"] = vars(asyncio.coroutines)["_is_coroutine"]
    return entering
