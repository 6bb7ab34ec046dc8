"""Under gevent, threads are greenlets, and one that blocks in native code stops them all."""

from __future__ import annotations

import select
import types
from typing import TypeVar, cast

from . import _native

T = TypeVar("T")


def is_patched() -> bool:
    return not isinstance(select.select, types.BuiltinFunctionType)


def wait(call: _native.Call[T]) -> T:
    """Wait in the patched `select`, which lets the other greenlets run."""
    queue = _native.Queue()
    try:
        call.submit(queue, 0)
        while (event := queue.pop()) is None:
            select.select([queue.fileno()], [], [])
    finally:
        call.cancel()
        # A traceback must not keep the queue, and with it a grant that nobody takes.
        del queue
    if isinstance(event[1], BaseException):
        raise event[1]
    return cast("T", event[1])
