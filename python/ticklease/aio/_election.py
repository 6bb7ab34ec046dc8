"""Leader election."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from .. import _decode, _native
from .._asyncio import Running, check_work, wait
from .._base import Handle
from .._reports import Member
from .._work import UNTAGGED
from ._entering import async_context_method
from ._lease import Lease


class Election(Handle):
    """One sticky leader among the candidates. `Client.election` makes it."""

    def __init__(self, name: str, native: _native.Election) -> None:
        self._name = name
        self._native = native

    @property
    def name(self) -> str:
        """The election's name, which is the key of the leader's lease."""
        return self._name

    @async_context_method  # aio only
    async def start(self, work: Callable[[Lease], Awaitable[object]]) -> Running:
        """Stand as a candidate in the background, and await `work(lease)` at each election.

        A leader whose work returns stays leader. One whose work raises steps down.
        """
        check_work(work)
        task = await wait(self._native.start())
        name = f"the candidacy for {self._name!r}"
        return self._adopt(Running(task, {UNTAGGED: lambda lease: work(Lease(lease))}, name))

    async def run(self, work: Callable[[Lease], Awaitable[object]]) -> None:
        """Stand as with `start` until the client is closed. Cancelling this cancels the work."""
        running = await self.start(work)
        await running._wait_in_foreground()

    def is_leader(self) -> bool:
        """Tell from the local clock whether this candidate leads."""
        return self._native.is_leader()

    async def members(self) -> list[Member]:
        """List the live candidates, the leader first."""
        return _decode.many(Member, await wait(self._native.members()))

    async def leader(self) -> Member | None:
        """Give the leader as the store shows it, if there is one."""
        members = await self.members()
        return next((member for member in members if member.is_leader), None)
