"""Awaits native calls. Their results come through one descriptor for each event loop."""

from __future__ import annotations

import asyncio
import contextvars
import itertools
import os
import weakref
from typing import Any, TypeVar, cast

from .. import _native, _process

T = TypeVar("T")


class _Bridge:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._queue = _native.Queue()
        self._tags = itertools.count()
        self._waiters: dict[int, asyncio.Future[None]] = {}
        # Results are kept here and not in the futures, which a traceback can keep alive: a grant
        # that nobody takes is released by dropping the only reference to it.
        self._results: dict[int, object] = {}
        contextvars.Context().run(loop.add_reader, self._queue.fileno(), self._deliver)

    async def wait(self, call: _native.Call[Any]) -> object:
        tag = next(self._tags)
        arrived = self._waiters[tag] = self._loop.create_future()
        try:
            call.submit(self._queue, tag)
            await arrived
            return self._results[tag]
        finally:
            call.cancel()
            del self._waiters[tag]
            self._results.pop(tag, None)

    def _deliver(self) -> None:
        while event := self._queue.pop():
            tag, result = event
            arrived = self._waiters.get(tag)
            if arrived is not None and not arrived.done():
                self._results[tag] = result
                arrived.set_result(None)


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
