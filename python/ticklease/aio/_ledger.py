"""The ledger and its pins."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Literal

from .. import _decode, _native
from .._arguments import Duration, options_in
from .._asyncio import check_work, sweep, wait
from .._base import BasePin, Handle
from .._errors import Error
from .._reports import LedgerRecord, LedgerTarget, Refusal, SweepReport
from .._verdict import Verdict
from ._lease import Lease

if TYPE_CHECKING:
    from typing_extensions import Self


class Pin(BasePin):
    """Protects a record from sweeps and tombstones. Finish it, or use it in `async with`."""

    async def finish(self) -> bool:
        """Unpin the record, which stays, and tell whether the pin was still held."""
        return await wait(self._finish())

    def __bool__(self) -> Literal[True]:
        return True

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, _type: object, failure: BaseException | None, _traceback: object
    ) -> None:
        try:
            await self.finish()
        except Error:
            if failure is None:
                raise


class Ledger(Handle):
    """Records about targets, and sweeps that delete the unneeded. `Client.ledger` makes it."""

    def __init__(self, name: str, native: _native.Ledger) -> None:
        self._name = name
        self._native = native

    @property
    def name(self) -> str:
        """The ledger's name."""
        return self._name

    async def get(self, target: str, id: bytes) -> LedgerRecord | None:
        """Read a record, if there is one."""
        return _decode.optional(LedgerRecord, await wait(self._native.get(target, id)))

    async def put(self, target: str, id: bytes) -> None:
        """Add a record, or refresh it. A tombstone stays one."""
        await wait(self._native.put(target, id))

    async def tombstone(self, target: str, id: bytes) -> bool:
        """Bar an id from being admitted. Return false, and change nothing, while it is pinned."""
        return await wait(self._native.tombstone(target, id))

    async def admit(self, target: str, id: bytes) -> Pin | Refusal:
        """Pin a record, adding it if need be, unless the target is down or it is a tombstone."""
        result = await wait(self._native.admit(target, id))
        if isinstance(result, _native.Notice):
            return _decode.build(Refusal, {"reason": result.kind})
        return self._adopt(Pin(result))

    async def mark_down(self, target: str) -> None:
        """Mark a target down. A second call keeps the first time."""
        await wait(self._native.mark_down(target))

    async def resume(self, target: str) -> None:
        """Clear a target's mark, and start a new epoch."""
        await wait(self._native.resume(target))

    async def targets(self) -> list[LedgerTarget]:
        """List every target."""
        return _decode.many(LedgerTarget, await wait(self._native.targets()))

    async def sweep(
        self,
        probe: Callable[[str], Awaitable[Verdict]],
        *,
        concurrency: int | None = None,
        probe_timeout: Duration | None = None,
        budget: Duration | None = None,
        under: Lease | None = None,
    ) -> list[SweepReport]:
        """Await `probe(target)` for each target, least recently tried first, and apply its verdict.

        Args:
            probe: If it raises, or times out and is cancelled, the verdict is `unknown`.
            concurrency: How many probes are awaited at once. The default is 8.
            probe_timeout: How long one is awaited. The default is 10 s.
            budget: How long the whole sweep may take.
            under: A tick or a leader's lease, on which every write then depends.
        """
        options = options_in(locals(), "self", "probe", "under")
        check_work(probe)
        start = self._native.sweep(options, None if under is None else under._native)
        return _decode.many(SweepReport, await sweep(start, probe))
