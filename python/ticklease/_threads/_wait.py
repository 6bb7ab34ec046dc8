"""Blocks a thread or a greenlet until a native call has its result."""

from __future__ import annotations

import select
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from .. import _native, _process

T = TypeVar("T")

_POLL_SECONDS = 0.005


def wait(call: _native.Call[T]) -> T:
    _process.before_call()
    if _process.has_green_threads():
        return _wait_in_greenlet(call)
    try:
        # Signal handlers run between two waits.
        while (result := call.wait()) is ...:
            pass
    except BaseException:
        # The traceback keeps the call, which would go on and be granted.
        call.cancel()
        raise
    return result


def wait_until(condition: Callable[[], bool]) -> None:
    while not condition():
        time.sleep(_POLL_SECONDS)


def _wait_in_greenlet(call: _native.Call[T]) -> T:
    """Let the other greenlets run. One that blocks in native code would stop them all."""
    monkey = sys.modules.get("gevent.monkey")
    if monkey is not None and monkey.is_module_patched("select"):
        # Here, as the package does not depend on gevent.
        from . import _gevent

        result = _gevent.wait(call)
    else:
        result = _wait_in_select(call)
    if isinstance(result, BaseException):
        raise result
    return cast("T", result)


def _wait_in_select(call: _native.Call[Any]) -> object:
    """For any other library that patches `select`."""
    queue = _native.Queue()
    try:
        call.submit(queue, 0)
        while (event := queue.pop()) is None:
            select.select([queue.fileno()], [], [])
    finally:
        call.cancel()
        # A traceback must not keep the queue, and with it a grant that nobody takes.
        del queue
    return event[1]
