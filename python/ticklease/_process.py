"""What there is one of in a process: the thread that pulls log records, and the exit hook."""

import atexit
import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable

from . import _green, _native

logger = logging.getLogger("ticklease")

_POLL_SECONDS = 0.1
_EXIT_SECONDS = 2.0
# The library's queue, and the count of what did not fit.
_MOST_QUEUED = 1025

_pullers: dict[str, threading.Thread] = {}
_reports: set[object] = set()
_exiting = False
_is_silent = False
_levels = (-1, -1)


def prepare() -> None:
    """Get ready for a call: tell the library the logger's level, and pull what it logs."""
    _share_level()
    if not _pullers:
        thread = daemon_thread("ticklease-log", _pull)
        # `setdefault` is atomic, and unlike a lock it cannot be left held by a fork.
        if _pullers.setdefault("log", thread) is thread:
            # An interpreter that is exiting starts no thread.
            with contextlib.suppress(RuntimeError):
                thread.start()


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


def report(write: Callable[[], object]) -> None:
    """Log or warn from what may be a daemon thread, unless the interpreter is about to stop it."""
    _reports.add(write)
    try:
        if not _is_silent or threading.current_thread() is threading.main_thread():
            write()
    finally:
        _reports.discard(write)


def _share_level() -> None:
    global _levels
    levels = logger.getEffectiveLevel(), logger.manager.disable
    if levels != _levels:
        _levels = levels
        _native.set_log_level(min(max(levels[0], levels[1] + 1), logging.CRITICAL))


def _forward(wait_seconds: float) -> bool:
    record = _native.next_log(wait_seconds)
    if record is not None:
        # A filter that raises must not end all logging.
        with contextlib.suppress(Exception):
            logger.log(*record)
    return record is not None


def _pull() -> None:
    while not _exiting:
        if not _green.is_patched():
            _forward(_POLL_SECONDS)
        elif not _forward(0):
            time.sleep(_POLL_SECONDS)
        _share_level()


def _at_exit() -> None:
    global _exiting, _is_silent
    _exiting = True
    _native.close_all()
    # A daemon thread that is stopped while it writes to stderr aborts the interpreter.
    _is_silent = True
    deadline = time.monotonic() + _EXIT_SECONDS
    for thread in list(_pullers.values()):
        if thread.is_alive():
            thread.join(_EXIT_SECONDS)
    while _reports and time.monotonic() < deadline:
        time.sleep(0.001)
    # Daemon threads may go on filling the queue.
    for _ in range(_MOST_QUEUED):
        if not (_pullers and _forward(0)):
            break


def _after_fork() -> None:
    _pullers.clear()
    _reports.clear()


atexit.register(_at_exit)
os.register_at_fork(after_in_child=_after_fork)
