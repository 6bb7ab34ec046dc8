"""Awaits native calls. Their results come through one descriptor for each event loop."""

from __future__ import annotations

import asyncio
import contextvars
import os
import weakref
from typing import Any, TypeVar, cast

from .. import _native, _process
from .._mailbox import Mailbox

T = TypeVar("T")


class _Bridge:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._mailbox = Mailbox()
        contextvars.Context().run(loop.add_reader, self._mailbox.fileno(), self._deliver)

    async def wait(self, call: _native.Call[Any]) -> object:
        arrived: asyncio.Future[None] = self._loop.create_future()

        def wake() -> None:
            if not arrived.done():
                arrived.set_result(None)

        with self._mailbox.expecting(call, wake) as result:
            await arrived
            return result()

    def _deliver(self) -> None:
        self._mailbox.deliver()


# A loop keeps its bridge alive, as a reader, until it is closed.
_bridges: weakref.WeakValueDictionary[tuple[int, int], _Bridge] = weakref.WeakValueDictionary()


async def wait(call: _native.Call[T]) -> T:
    _process.prepare()
    loop = asyncio.get_running_loop()
    key = (os.getpid(), id(loop))
    bridge = _bridges.get(key)
    if bridge is None:
        bridge = _bridges[key] = _Bridge(loop)
    result = await bridge.wait(call)
    if isinstance(result, BaseException):
        raise result
    return cast("T", result)
