import asyncio
import gc
import os
import threading

import pytest

import ticklease
from support import LONG, MAX_WAIT, ONE_TICK, eventually, until


class Endless:
    """Work that ends only by cancellation, and notes whether it held its lease to the last."""

    def __init__(self):
        self.started, self.ended = asyncio.Event(), asyncio.Event()
        self.was_held_at_the_end = None

    async def __call__(self, lease):
        self.started.set()
        try:
            await asyncio.Future()
        finally:
            await lease.wait_lost(0.1)
            self.was_held_at_the_end = lease.is_held()
            self.ended.set()


async def cancel(task):
    task.cancel()
    await asyncio.wait([task])


@pytest.mark.store
async def test_an_acquire_cancelled_at_any_moment_leaves_no_grant(connect_aio, other):
    # The tasks are kept, with their tracebacks, so that no collection can hide a leak.
    tasks = []
    async with connect_aio() as client:
        for number in range(60):
            acquire = client.acquire if number % 2 else client.try_acquire
            tasks.append(task := asyncio.create_task(acquire(f"k{number}", ttl=LONG)))
            await asyncio.sleep(number // 6 * 0.0005)
            await cancel(task)
            if not task.cancelled():
                await task.result().release()
        assert any(task.cancelled() for task in tasks)
        await eventually(lambda: not other.holders())


@pytest.mark.store
@pytest.mark.parametrize("turns", [0, 1, 2])
async def test_a_grant_that_arrives_with_the_cancellation_is_released(connect_aio, other, turns):
    async with connect_aio() as client:
        task = asyncio.create_task(client.acquire("k", ttl=LONG))
        await asyncio.sleep(0)
        # This blocks the event loop, so the grant is made and not delivered.
        until(other.holders)
        for _ in range(turns):
            await asyncio.sleep(0)
        await cancel(task)
        if not task.cancelled():
            await task.result().release()
        await eventually(lambda: not other.holders())


@pytest.mark.store
async def test_a_wait_that_timed_out_is_not_granted_later(connect_aio, other):
    async with connect_aio() as client:
        with other.acquire("k"), pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(client.acquire("k", ttl=LONG), 0.1)
        assert await (await client.acquire("k", wait=MAX_WAIT)).release()
        assert (await client.metrics()).lease_grants == 1


@pytest.mark.store
async def test_a_release_that_is_cut_short_and_collected_still_frees_the_key(connect_aio, other):
    async with connect_aio() as client:
        releases = [(await client.acquire(f"k{n}", ttl=LONG)).release() for n in range(30)]
        for release in releases:
            # A cancellation with no turn of the event loop. It drops the lease's last reference.
            release.send(None)
            release.close()
        await eventually(lambda: not other.holders())


@pytest.mark.store
async def test_work_is_cancelled_when_its_lease_is_lost(connect_aio, other):
    async with connect_aio() as client:
        work = Endless()
        running = asyncio.create_task(client.job("j", every=ONE_TICK, ttl=3).try_run(work))
        await work.started.wait()
        other.revoke("j")
        with pytest.raises(ticklease.LeaseLostError):
            await running
        assert work.was_held_at_the_end is False


async def test_a_loop_goes_on_after_its_work_was_cancelled_by_a_loss(connect_aio, other):
    async with connect_aio() as client:
        work = Endless()
        async with await client.job("j", every=0.1, ttl=3, grace=2).start(work):
            await work.started.wait()
            work.started.clear()
            other.revoke("j")
            await work.ended.wait()
            await work.started.wait()


@pytest.mark.parametrize("method", ["try_run", "run"])
async def test_cancelling_the_caller_ends_the_work_and_then_frees_the_key(connect_aio, method):
    async with connect_aio() as client:
        work, job = Endless(), client.job("j", every=ONE_TICK, run_on_start=True, grace=LONG)
        running = asyncio.create_task(getattr(job, method)(work))
        await work.started.wait()
        await cancel(running)
        assert running.cancelled()
        assert work.was_held_at_the_end
        status = await job.status()
        assert (status.holder, status.last_run.outcome) == (None, "failure")


async def test_stop_cancels_the_work_after_its_grace(connect_aio):
    async with connect_aio() as client:
        work, job = Endless(), client.job("j", every=ONE_TICK, run_on_start=True, grace=2)
        async with await job.start(work):
            await work.started.wait()
        assert work.was_held_at_the_end
        assert await client.holders() == []


async def test_work_that_finishes_its_own_tick_does_not_cancel_its_caller(connect_aio):
    async def work(tick):
        await tick.finish()
        await asyncio.Future()

    async with connect_aio() as client:
        with pytest.raises(ticklease.CancelledError):
            await client.job("j", every=ONE_TICK).try_run(work)


async def test_a_loop_logs_a_traceback_and_goes_on(connect_aio, caplog):
    async def fail(_):
        raise KeyError("broken")

    async with connect_aio() as client, await client.job("j", every=0.05).start(fail):
        await eventually(lambda: sum(bool(record.exc_info) for record in caplog.records) >= 2)


async def test_blocking_work_is_an_error_that_names_the_cure(connect_aio):
    async with connect_aio() as client:
        with pytest.raises(ticklease.InvalidArgumentError, match="to_thread"):
            await client.job("j", every=ONE_TICK).try_run(lambda _: None)


async def test_hundreds_of_waits_take_no_thread(connect_aio):
    async with connect_aio() as client, await client.acquire("k") as lease:
        before = set(threading.enumerate())
        waits = asyncio.gather(*(lease.wait_lost() for _ in range(500)))
        await client.holders()
        assert set(threading.enumerate()) <= before
        await lease.release()
        assert await waits == [True] * 500


def test_a_client_outlives_its_event_loops_and_they_leave_no_descriptor():
    client = asyncio.run(ticklease.aio.connect("memory://"))
    gc.collect()
    before = len(os.listdir("/dev/fd"))
    for _ in range(30):
        assert asyncio.run(client.holders()) == []
    asyncio.run(client.close())
    gc.collect()
    until(lambda: len(os.listdir("/dev/fd")) <= before)


@pytest.mark.store
@pytest.mark.parametrize("method", ["try_tick", "wait_tick"])
async def test_a_tick_won_with_the_cancellation_is_given_back(connect_aio, other, method):
    async with connect_aio() as client:
        job = client.job("j", every=ONE_TICK, ttl=LONG, run_on_start=True)
        task = asyncio.create_task(getattr(job, method)())
        await asyncio.sleep(0)
        # This blocks the event loop, so the grant is made and not delivered.
        until(lambda: other.holders())
        await cancel(task)
        await eventually(lambda: not other.holders())
        async with await job.try_tick() as tick:
            assert tick.attempt == 1
