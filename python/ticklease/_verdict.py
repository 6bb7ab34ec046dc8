"""A probe's answer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from . import _native
from ._errors import InvalidArgumentError


@dataclass(frozen=True)
class Verdict:
    """What a probe found. Pinned records, and those written during the probe, survive any."""

    kind: Literal["alive", "gone", "unreachable", "unknown"]
    ids: tuple[bytes, ...] = ()

    @classmethod
    def alive(cls, ids: Iterable[bytes]) -> Verdict:
        """Say that the target needs these records. The others are deleted."""
        if isinstance(ids, str | bytes):
            raise InvalidArgumentError("alive takes a collection of ids, not one id")
        return cls("alive", tuple(ids))

    @classmethod
    def gone(cls) -> Verdict:
        """Say that the target no longer exists. All its records are deleted."""
        return cls("gone")

    @classmethod
    def unreachable(cls) -> Verdict:
        """Say that the target is down. It is marked, and its ordinary records are deleted."""
        return cls("unreachable")

    @classmethod
    def unknown(cls) -> Verdict:
        """Say nothing. Only what has outlived a running retention is deleted."""
        return cls("unknown")


def answer(probe: _native.Probe, verdict: object) -> None:
    if not isinstance(verdict, Verdict):
        raise InvalidArgumentError(f"the probe returned {type(verdict).__name__}, not a Verdict")
    probe.answer(verdict.kind, [_as_bytes(id) for id in verdict.ids])


def _as_bytes(id: bytes) -> bytes:
    """Convert a `bytearray` or the like. The native module refuses text, and takes `bytes`."""
    return id if isinstance(id, bytes | str) else bytes(iter(id))
