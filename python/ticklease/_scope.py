"""The stretch of code that runs under a tick: a job's work, or the body of `with tick:`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from . import _native, _process
from ._errors import InvalidArgumentError, LeaseLostError

Failure = BaseException | str | None
Observer = Callable[[_native.Lease], Callable[[Failure], object]]

# Called as each scope begins. It gives a function to call as that scope ends.
observer: Observer | None = None

_CURRENT: ContextVar[TickScope] = ContextVar("ticklease_tick")


def running_tick() -> _native.Lease:
    scope = _CURRENT.get(None)
    if scope is None:
        raise InvalidArgumentError(
            "no tick is running here; call this from a job's work, or inside `with tick:`"
        )
    return scope.lease


def note_end(lease: _native.Lease, failure: Failure) -> None:
    """Note a tick's outcome just before it is released. Afterwards it would look lost."""
    if (scope := _CURRENT.get(None)) is not None and scope.lease is lease:
        scope.note_end(failure)


class TickScope:
    """Makes a tick the current one, and tells the observer. For a plain lease it does nothing."""

    def __init__(self, lease: _native.Lease) -> None:
        self.lease = lease
        self._is_entered = False
        self._on_end: Callable[[Failure], object] | None = None
        self._has_ended = False
        self._failure: Failure = None

    def note_end(self, failure: Failure) -> None:
        if self._on_end is None or self._has_ended:
            return
        self._has_ended = True
        # A cancellation is no `Exception`, and does not undo a hand-over.
        was_cancelled = self.lease.is_cancelled() or not isinstance(failure, Exception | str)
        self._failure = None if was_cancelled and self.lease.is_handing_over() else failure
        if self._failure is None:
            try:
                self.lease.ensure_held()
            except LeaseLostError as loss:
                self._failure = str(loss)

    def __enter__(self) -> None:
        outer = _CURRENT.get(None)
        if self.lease.tick() and (outer is None or outer.lease is not self.lease):
            self._token = _CURRENT.set(self)
            self._is_entered = True
            if (observe := observer) is not None:
                with _sparing_the_work():
                    self._on_end = observe(self.lease)

    def __exit__(self, _type: object, failure: BaseException | None, _traceback: object) -> None:
        if self._on_end is not None:
            with _sparing_the_work():
                self.note_end(failure)
                self._on_end(self._failure)
            self._failure = None
        if self._is_entered:
            # A block may be left in another context than it was entered in, as by an `ExitStack`.
            with contextlib.suppress(ValueError):
                _CURRENT.reset(self._token)


@contextlib.contextmanager
def _sparing_the_work() -> Iterator[None]:
    try:
        yield
    except Exception:
        _process.write_unless_exiting(lambda: _process.logger.exception("tracing a tick raised"))
