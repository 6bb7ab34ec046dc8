"""Awaits native calls. Their results come through one descriptor for each event loop."""

from __future__ import annotations

import asyncio
import contextvars
import os
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

from .. import _native, _process
from .._pending import PendingCalls

T = TypeVar("T")

_POLL_SECONDS = 0.005


class _Dispatcher:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._calls = PendingCalls()
        contextvars.Context().run(loop.add_reader, self._calls.fileno(), self._deliver)

    async def wait(self, call: _native.Call[Any]) -> object:
        arrived: asyncio.Future[None] = self._loop.create_future()

        def wake() -> None:
            if not arrived.done():
                arrived.set_result(None)

        with self._calls.submit(call, wake) as result:
            await arrived
            return result()

    def _deliver(self) -> None:
        self._calls.deliver()


# A loop keeps its dispatcher alive, as a reader, until it is closed.
_dispatchers: weakref.WeakValueDictionary[tuple[int, int], _Dispatcher] = (
    weakref.WeakValueDictionary()
)


async def wait(call: _native.Call[T]) -> T:
    _process.before_call()
    loop = asyncio.get_running_loop()
    key = (os.getpid(), id(loop))
    dispatcher = _dispatchers.get(key)
    if dispatcher is None:
        dispatcher = _dispatchers[key] = _Dispatcher(loop)
    result = await dispatcher.wait(call)
    if isinstance(result, BaseException):
        raise result
    return cast("T", result)


async def wait_until(condition: Callable[[], bool]) -> None:
    while not condition():  # noqa: ASYNC110 (the threads that it waits for know of no loop)
        await asyncio.sleep(_POLL_SECONDS)
