"""What there is one of in a process: the thread that pulls log records, and the exit hook."""

import atexit
import contextlib
import json
import logging
import os
import select
import threading
import time
import types
from collections.abc import Callable

from . import _native

logger = logging.getLogger("ticklease")

_POLL_SECONDS = 0.1
_EXIT_SECONDS = 2.0
# The library's queue, and the count of what did not fit.
_MAX_QUEUED_RECORDS = 1025

_log_threads: dict[str, threading.Thread] = {}
_before_next_call: list[Callable[[], object]] = []
_writes_under_way: set[object] = set()
_exiting = False
_only_main_may_write = False
_sent_levels = (-1, -1)


def before_call() -> None:
    forward_logs()
    while _before_next_call:
        # Another thread may take the last one, and an interpreter that is exiting starts no thread.
        with contextlib.suppress(IndexError, RuntimeError):
            _before_next_call.pop()()


def before_next_call(function: Callable[[], object]) -> None:
    """Have a forked child call a function once, if it goes on to use the library."""
    _before_next_call.append(function)


def forward_logs() -> None:
    """Tell the library the logger's level, and pull what it logs."""
    _send_log_level()
    if not _log_threads:
        thread = daemon_thread("ticklease-log", _forward_until_exit)
        # `setdefault` is atomic, and unlike a lock it cannot be left held by a fork.
        if _log_threads.setdefault("log", thread) is thread:
            # An interpreter that is exiting starts no thread.
            with contextlib.suppress(RuntimeError):
                thread.start()


def has_green_threads() -> bool:
    """Tell whether a library such as gevent has patched the standard one."""
    return not isinstance(select.select, types.BuiltinFunctionType)


def daemon_thread(name: str, function: Callable[[], object]) -> threading.Thread:
    """Make a thread for the function, without starting it."""
    pid = os.getpid()

    def run() -> None:
        thread = threading.current_thread()
        function()
        # A greenlet outlives a fork, but `threading` forgets it there, and would fail at its end.
        if os.getpid() != pid and thread not in threading.enumerate():
            threading.Event().wait()

    return threading.Thread(target=run, name=name, daemon=True)


def write_unless_exiting(write: Callable[[], object]) -> None:
    """Log or warn from what may be a daemon thread, unless the interpreter is about to stop it."""
    _writes_under_way.add(write)
    try:
        if not _only_main_may_write or threading.current_thread() is threading.main_thread():
            write()
    finally:
        _writes_under_way.discard(write)


def _send_log_level() -> None:
    global _sent_levels
    levels = logger.getEffectiveLevel(), logger.manager.disable
    if levels != _sent_levels:
        _sent_levels = levels
        _native.set_log_level(min(max(levels[0], levels[1] + 1), logging.CRITICAL))


def _forward_record(wait_seconds: float) -> bool:
    record = _native.next_log(wait_seconds)
    if record is not None:
        # A filter that raises must not end all logging.
        with contextlib.suppress(Exception):
            _log(*record)
    return record is not None


def _log(level: int, record_json: str) -> None:
    record = json.loads(record_json)
    fields = {"message": record["message"], **record["fields"]}
    # The prefix keeps them apart from a record's own attributes, and from those that the host adds.
    extra = {f"ticklease_{name}": value for name, value in fields.items()}
    # A plain formatter shows no attribute, so the text names the fields too.
    logger.log(level, record["line"], extra=extra)


def _forward_until_exit() -> None:
    while not _exiting:
        if not has_green_threads():
            _forward_record(_POLL_SECONDS)
        elif not _forward_record(0):
            time.sleep(_POLL_SECONDS)
        _send_log_level()


def _at_exit() -> None:
    global _exiting, _only_main_may_write
    _exiting = True
    _native.close_all()
    # A daemon thread that is stopped while it writes to stderr aborts the interpreter.
    _only_main_may_write = True
    deadline = time.monotonic() + _EXIT_SECONDS
    for thread in list(_log_threads.values()):
        if thread.is_alive():
            thread.join(_EXIT_SECONDS)
    while _writes_under_way and time.monotonic() < deadline:
        time.sleep(0.001)
    # Daemon threads may go on filling the queue.
    for _ in range(_MAX_QUEUED_RECORDS):
        if not (_log_threads and _forward_record(0)):
            break


def _after_fork() -> None:
    _log_threads.clear()
    _before_next_call.clear()
    _writes_under_way.clear()


atexit.register(_at_exit)
os.register_at_fork(after_in_child=_after_fork)
