"""Waits for native calls under gevent. All the greenlets of a hub share one descriptor.

gevent's `select` is no use: it takes no descriptor past 1,023.
"""

from __future__ import annotations

import os
from typing import Any

import gevent
import gevent.event

from .. import _native
from .._errors import ClosedError
from .._pending import PendingCalls

_READABLE = 1


class _Dispatcher:
    """It lasts only while a greenlet waits, so that it keeps no hub from ending."""

    def __init__(self, hub: Any) -> None:
        self._hub = hub
        self._calls = PendingCalls()
        self._watcher = hub.loop.io(self._calls.fileno(), _READABLE)
        self._watcher.start(self._calls.deliver)

    def wait(self, call: _native.Call[Any]) -> object:
        arrived = gevent.event.Event()
        try:
            with self._calls.submit(call, arrived.set) as result:
                arrived.wait()
                return result()
        finally:
            if not self._calls.has_waiters() and _dispatchers.get(self._hub) is self:
                del _dispatchers[self._hub]
                self._close()

    def end_in_child(self) -> None:
        """Unlike threads, greenlets outlive a fork. Their results go to the parent."""

        def end() -> None:
            self._close()
            self._calls.fail(lambda: ClosedError("the call belongs to the parent process"))

        # Until the hub runs again, it shares its epoll with the parent.
        self._hub.loop.run_callback(end)

    def _close(self) -> None:
        self._watcher.stop()
        self._watcher.close()
        self._calls.close()


_dispatchers: dict[object, _Dispatcher] = {}


def wait(call: _native.Call[Any]) -> object:
    """Give the call's result, or its exception."""
    hub = gevent.get_hub()
    dispatcher = _dispatchers.get(hub)
    if dispatcher is None:
        dispatcher = _dispatchers[hub] = _Dispatcher(hub)
    return dispatcher.wait(call)


def _after_fork() -> None:
    while _dispatchers:
        _dispatchers.popitem()[1].end_in_child()


os.register_at_fork(after_in_child=_after_fork)
