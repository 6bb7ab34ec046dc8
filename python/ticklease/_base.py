"""The parts of leases, pins and other objects that never wait, which both APIs share."""

from __future__ import annotations

import warnings
from datetime import datetime, timedelta
from typing import NoReturn, TypeVar

from . import _native, _process
from ._arguments import EPOCH, MICROSECOND
from ._errors import InternalError
from ._scope import Failure, TickScope, note_end

HandleT = TypeVar("HandleT", bound="Handle")


def _warn(message: str) -> None:
    # The library has logged it, with the key. Python shows a warning with the same text once.
    _process.write_unless_exiting(lambda: warnings.warn(message, ResourceWarning, stacklevel=1))


class Handle:
    """A client, or something that it made and that works on when the client is collected."""

    # What runs the client's statements, if it has the service's connections.
    _lender: object = None

    def _adopt(self, made: HandleT) -> HandleT:
        made._lender = self._lender
        return made


class BaseLease(Handle):
    def __init__(self, native: _native.Lease, *, must_release: bool = False) -> None:
        self._native = native
        # False for the lease of a loop's work, which the loop releases.
        self._must_release = must_release

    @property
    def id(self) -> str:
        """The random id of this acquisition, in hex."""
        return self._native.id()

    @property
    def fence(self) -> int:
        """A number greater than every earlier fence of each of its keys."""
        return self._native.fence()

    @property
    def key(self) -> str:
        """The first key, which carries the checkpoint. For a tick, that is its job's name."""
        return self._native.key()

    @property
    def keys(self) -> list[str]:
        """The keys that it holds."""
        return self._native.keys()

    @property
    def checkpoint(self) -> bytes | None:
        """What this holder or an earlier one last saved."""
        return self._native.checkpoint()

    def is_held(self) -> bool:
        """Tell from the local clock whether it is held. Once false, it stays false."""
        return self._native.is_held()

    def ensure_held(self) -> None:
        """Raise `LeaseLostError`, naming the cause, unless it is held."""
        self._native.ensure_held()

    def is_stopping(self) -> bool:
        """Tell whether the work should wind up: its loop is stopping, or the lease is lost."""
        return self._native.is_stopping()

    def is_cancelled(self) -> bool:
        """Tell whether the work must end now: its grace is over, or the lease is lost."""
        return self._native.is_cancelled()

    def remaining(self) -> timedelta:
        """Give the time for which it is held if no more renewals succeed."""
        return timedelta(seconds=self._native.remaining())

    def detach(self) -> str:
        """Stop renewing, and give a token with which any client can renew or release it."""
        return self._native.detach()

    def let_expire(self) -> bool:
        """Stop renewing without releasing, as work may still run. Tell whether it was held."""
        return self._native.let_expire()

    def _save_checkpoint(self, checkpoint: bytes) -> _native.Call[None]:
        if checkpoint is None:
            raise TypeError("a checkpoint is bytes; to delete it, call clear_checkpoint()")
        return self._native.save_checkpoint(checkpoint)

    def _note_end(self, failure: Failure) -> None:
        note_end(self._native, failure)

    def _mark_released(self, release: _native.Call[bool]) -> _native.Call[bool]:
        """Keep a collection from stopping a release that its caller no longer waits for."""
        self._must_release = False
        return release

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.keys} fence={self.fence} held={self.is_held()}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a lease cannot be copied or pickled; pass on the token from detach()")

    def __del__(self) -> None:
        if self._must_release and self._native.collect():
            _warn("a lease was never released; it is left to expire")


class BaseTick(BaseLease):
    def __init__(self, native: _native.Lease, *, must_release: bool = False) -> None:
        native.receive()
        super().__init__(native, must_release=must_release)
        # One for each `with` block that it is in.
        self._scopes: list[TickScope] = []

    @property
    def at(self) -> datetime:
        """The instant of the schedule that this run is for, in UTC whatever the job's `tz`.

        For an extra run it is the time of the request.
        """
        return EPOCH + self._claim()[0] * MICROSECOND

    @property
    def attempt(self) -> int:
        """1 for the first attempt at this tick."""
        return self._claim()[1]

    @property
    def cause(self) -> str:
        """Why it runs: `schedule`, `catch_up`, `trigger` or `force`. Words may be added."""
        return self._native.cause()

    def hand_over(self) -> None:
        """Make the run end as `handed_over` when the work returns. This does not wait.

        That is no success and uses no attempt: the next replica takes this tick at once, and goes
        on from the checkpoint. Work that raises all the same fails, unless it had been cancelled.
        """
        self._native.hand_over()

    def _enter_scope(self) -> None:
        self._scopes.append(scope := TickScope(self._native))
        scope.__enter__()

    def _exit_scope(self, failure: BaseException | None) -> None:
        self._note_end(failure)
        if self._scopes:
            self._scopes.pop().__exit__(None, failure, None)

    def _claim(self) -> tuple[int, int]:
        claim = self._native.tick()
        if claim is None:
            raise InternalError("a plain lease was given as a tick")
        return claim


class BasePin(Handle):
    def __init__(self, native: _native.Pin) -> None:
        self._native = native
        self._must_finish = True

    def is_held(self) -> bool:
        """Tell whether it still protects its record."""
        return self._native.is_held()

    def _finish(self) -> _native.Call[bool]:
        self._must_finish = False
        return self._native.finish()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a pin cannot be copied or pickled")

    def __del__(self) -> None:
        if self._must_finish and self._native.collect():
            _warn("a pin was never finished; its record stays pinned until the client closes")
