"""What there is one of in a process: the thread that pulls log records, and the exit hook."""

import atexit
import contextlib
import logging
import os
import threading
import time

from . import _green, _native

logger = logging.getLogger("ticklease")

_POLL_SECONDS = 0.1
_EXIT_SECONDS = 2.0

_pullers: dict[str, threading.Thread] = {}
_exiting = False
_levels = (-1, -1)


def prepare() -> None:
    """Get ready for a call: tell the library the logger's level, and pull what it logs."""
    _share_level()
    if not _pullers:
        thread = threading.Thread(target=_pull, name="ticklease-log", daemon=True)
        # `setdefault` is atomic, and unlike a lock it cannot be left held by a fork.
        if _pullers.setdefault("log", thread) is thread:
            # An interpreter that is exiting starts no thread.
            with contextlib.suppress(RuntimeError):
                thread.start()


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
    global _exiting
    _exiting = True
    _native.close_all()
    # A daemon thread that is stopped while it writes to stderr aborts the interpreter.
    for thread in _pullers.values():
        if thread.is_alive():
            thread.join(_EXIT_SECONDS)
    while _pullers and _forward(0):
        pass


atexit.register(_at_exit)
os.register_at_fork(after_in_child=_pullers.clear)
