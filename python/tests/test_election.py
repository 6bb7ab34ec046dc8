import asyncio
import queue

import pytest

from support import MAX_WAIT, until


@pytest.mark.store
def test_an_observer_sees_the_leader_first(client, other, connect):
    first, second = client.election("e", label="one"), other.election("e", label="two")
    watched = connect().election("e")
    assert watched.leader() is None
    with second.start(lambda _: None):
        until(second.is_leader)
        with first.start(lambda _: None):
            until(lambda: len(watched.members()) == 2)
            members = [(m.label, m.is_leader) for m in watched.members()]
            assert members == [("two", True), ("one", False)]
            assert watched.leader().owner == "there"


def test_a_leader_whose_work_raises_steps_down_and_stands_again(client):
    fences = queue.Queue()

    def work(lease):
        fences.put(lease.fence)
        raise KeyError("broken")

    with client.election("e", ttl=3).start(work):
        assert fences.get(timeout=MAX_WAIT) < fences.get(timeout=MAX_WAIT)


async def test_an_async_leader_is_cancelled_on_loss_and_elected_again(connect_aio, other):
    events = asyncio.Queue()

    async def work(_):
        events.put_nowait("elected")
        try:
            await asyncio.Future()
        finally:
            events.put_nowait("cancelled")

    async with connect_aio() as client:
        running = asyncio.create_task(client.election("e", ttl=3).run(work))
        assert await events.get() == "elected"
        other.revoke("e")
        assert [await events.get(), await events.get()] == ["cancelled", "elected"]
        running.cancel()
        await asyncio.wait([running])
        assert events.get_nowait() == "cancelled"
        assert await client.election("e").members() == []
