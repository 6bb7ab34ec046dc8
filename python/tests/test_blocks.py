"""What `with` and `async with` do, beyond releasing."""

import asyncio
import contextlib
import contextvars
from unittest import mock

import anyio
import pytest

import ticklease
import ticklease.aio
from support import MAX_WAIT, ONE_TICK


def assert_no_tick():
    with pytest.raises(ticklease.InvalidArgumentError, match="no tick"):
        ticklease.current_tick()


def test_the_current_tick_is_that_of_the_innermost_block(client):
    outer, inner = (client.job(name, every=ONE_TICK).try_tick() for name in ("outer", "inner"))
    assert_no_tick()
    with outer:
        with inner, client.acquire("plain"):
            assert ticklease.current_tick().id == inner.id
        assert ticklease.current_tick().id == outer.id
    assert_no_tick()


def test_a_block_that_raises_leaves_no_current_tick(client):
    job = client.job("j", every=ONE_TICK)
    with pytest.raises(KeyError), job.try_tick():
        raise KeyError(ticklease.current_tick().key)
    assert_no_tick()
    assert job.status().last_run.error.startswith("KeyError: 'j'")


def test_a_block_may_end_in_another_context_than_it_began_in(client):
    job = client.job("j", every=ONE_TICK)
    with contextlib.ExitStack() as blocks:
        contextvars.copy_context().run(blocks.enter_context, job.try_tick())
    assert job.status().last_run.outcome == "success"


async def test_each_task_has_the_tick_of_its_own_block(connect_aio):
    entered, both = [], asyncio.Event()

    async def key_in_block(job):
        async with await job.try_tick():
            entered.append(job)
            if len(entered) == 2:
                both.set()
            await both.wait()
            return ticklease.aio.current_tick().key

    async with connect_aio() as client:
        jobs = [client.job(name, every=ONE_TICK) for name in "ab"]
        assert await asyncio.gather(*map(key_in_block, jobs)) == ["a", "b"]
        assert_no_tick()


async def test_async_with_acquires_and_releases_with_no_await(connect_aio):
    async with connect_aio() as client:
        async with client.acquire("k") as lease:
            assert [holder.lease_id for holder in await client.holders()] == [lease.id]
            with pytest.raises(ticklease.BusyError):
                async with client.acquire("k", wait=0):
                    pytest.fail("the key is held")
        assert await client.holders() == []


async def test_async_with_wait_tick_has_the_current_tick_and_records_its_exception(connect_aio):
    async with connect_aio() as client:
        job = client.job("j", every=ONE_TICK, run_on_start=True)
        with pytest.raises(KeyError):
            async with job.wait_tick():
                raise KeyError(ticklease.aio.current_tick().key)
        assert (await job.status()).last_run.error.startswith("KeyError: 'j'")


async def test_async_with_starts_and_stops_a_loop_a_scheduler_and_a_candidacy(connect_aio):
    ran = asyncio.Queue()

    async def work(lease):
        ran.put_nowait(lease.key)
        await lease.wait_stopping()

    async with connect_aio() as client:
        a, b = (client.job(name, every=ONE_TICK, run_on_start=True) for name in "ab")
        async with a.start(work), client.election("c").start(work), client.scheduler(1) as many:
            await many.add(b, work)
            assert {await ran.get() for _ in "abc"} == {"a", "b", "c"}
        assert await client.holders() == []


@pytest.mark.parametrize(
    "wrap",
    [
        lambda call: call,
        asyncio.create_task,
        asyncio.ensure_future,
        asyncio.shield,
        lambda call: asyncio.wait_for(call, MAX_WAIT),
        lambda call: asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(call, asyncio.get_running_loop())
        ),
    ],
)
async def test_an_acquire_is_still_a_coroutine(connect_aio, wrap):
    async with connect_aio() as client, await wrap(client.acquire("k")) as lease:
        assert lease.is_held()


async def test_an_acquire_that_is_a_task_can_be_shown_and_cancelled(connect_aio):
    async with connect_aio() as client, client.acquire("k"):
        task = asyncio.create_task(client.acquire("k"))
        await asyncio.sleep(0)
        assert "_client.py" in repr(task)
        task.cancel()
        async with anyio.create_task_group() as group:
            group.start_soon(client.acquire, "k")
            await asyncio.sleep(0)
            group.cancel_scope.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task


async def test_the_acquire_of_a_mocked_client_can_be_awaited():
    client = mock.create_autospec(ticklease.aio.Client, instance=True)
    await client.acquire("k")
    client.acquire.assert_awaited_once_with("k")
