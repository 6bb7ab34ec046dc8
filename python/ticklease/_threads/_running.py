"""A loop in the background."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from .. import _decode, _native
from .._base import Handle
from .._errors import Error, describe
from .._work import log_end, log_failure, loop_error
from ._wait import wait
from ._work import run_work, spawn

if TYPE_CHECKING:
    from typing_extensions import Self

Work = Callable[[_native.Lease], object]

# A signal does not end a wait that began just after it, or one on another thread than it reached.
_SIGNAL_CHECK_SECONDS = 0.5


class Running(Handle):
    """A loop on daemon threads. It goes on until `stop`, the end of a `with`, or `close`.

    It does not run in a forked child.
    """

    def __init__(
        self, task: _native.Task[_native.Lease], work_by_tag: dict[int, Work], name: str
    ) -> None:
        self._name = name
        self._task = task
        self._work_by_tag = work_by_tag
        self._pid = os.getpid()
        self._ended = threading.Event()
        self._error: Error | None = None
        try:
            spawn("ticklease-loop", self._loop)
        except BaseException:
            # The traceback keeps the task, which would win ticks that nobody runs.
            task.stop()
            raise

    def stop(self) -> None:
        """Start nothing new, give running work its grace, and wait until it has ended.

        Raises:
            TimeoutError: The work was cancelled and has not ended. Its lease is left to expire.
        """
        wait(self._task.stop())

    def wait(self) -> None:
        """Wait until the loop is stopped, or its client is closed.

        Raises:
            Error: Something else has ended the loop.
        """
        while os.getpid() == self._pid and not self._ended.wait(_SIGNAL_CHECK_SECONDS):
            pass
        if self._error is not None:
            raise self._error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _wait_in_foreground(self) -> None:
        """Wait, and stop the loop if Ctrl-C ends the wait."""
        with self:
            self.wait()

    def _loop(self) -> None:
        try:
            while self._start_next():
                pass
        except BaseException as cause:
            # A greenlet is also there in a forked child, where the loop has no more to do.
            if os.getpid() == self._pid:
                self._error = loop_error(cause)
                log_end(self._name, self._error)
        finally:
            self._task.stop()
            self._ended.set()

    def _start_next(self) -> bool:
        lease = wait(self._task.next())
        if isinstance(lease, _native.Notice):
            if lease.kind != "tag_done":
                return False
            self._work_by_tag.pop(_decode.one(int, lease.json), None)
            return True
        work = self._work_by_tag[lease.tag()]
        # Work has its own thread, so that a run that hangs does not hold up the next one.
        try:
            spawn(f"ticklease-{lease.key()}", self._run_and_log, lease, work)
        except RuntimeError as no_thread:
            lease.finish(describe(no_thread))
        return True

    def _run_and_log(self, lease: _native.Lease, work: Work) -> None:
        try:
            run_work(lease, work)
        except BaseException as failure:
            log_failure(lease, failure)
