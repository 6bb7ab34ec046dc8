"""Under gevent, threads are greenlets, and one that blocks in native code stops them all."""

from __future__ import annotations

import select
import sys
import types
from typing import Any, TypeVar, cast

from . import _native

T = TypeVar("T")


def is_patched() -> bool:
    return not isinstance(select.select, types.BuiltinFunctionType)


def wait(call: _native.Call[T]) -> T:
    """Wait in a way that lets the other greenlets run."""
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
