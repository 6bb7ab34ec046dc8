import asyncio
import threading
import weakref

import pytest

import ticklease
from support import MAX_WAIT, ONE_TICK, eventually, until

NAMES = [f"tenant-{number}" for number in range(8)]


@pytest.mark.store
def test_two_schedulers_run_each_job_once_with_its_own_work(client, other):
    runs = []
    for replica in (client, other):
        scheduler = replica.scheduler(3)
        for name in NAMES:
            job = replica.job(name, every=ONE_TICK, run_on_start=True)
            scheduler.add(job, lambda tick, name=name: runs.append((name, *tick.keys)))
    until(lambda: len(runs) >= len(NAMES))
    client.close()
    other.close()
    assert sorted(runs) == [(name, name) for name in NAMES]


def test_ticks_run_side_by_side_up_to_the_limit(client):
    pairs, holders = threading.Barrier(2, timeout=MAX_WAIT), []

    def work(_):
        pairs.wait()
        holders.append(len(client.holders()))

    with client.scheduler(2) as scheduler:
        for name in NAMES:
            scheduler.add(client.job(name, every=ONE_TICK, run_on_start=True), work)
        until(lambda: len(holders) == len(NAMES))
    assert max(holders) == 2


def test_a_name_keeps_its_work_until_it_is_removed(client):
    job, runs = client.job("j", every=0.05), []
    with client.scheduler(1) as scheduler:
        scheduler.add(job, lambda _: runs.append("first"))
        with pytest.raises(ticklease.InvalidArgumentError):
            scheduler.add(job, lambda _: runs.append("refused"))
        runs.clear()
        until(lambda: runs)
        assert scheduler.names() == ["j"]
        assert [scheduler.remove("j"), scheduler.remove("j")] == [True, False]
        assert set(runs) == {"first"}
        scheduler.add(job, lambda _: runs.append("second"))
        until(lambda: "second" in runs)


def test_the_work_of_a_refused_or_removed_job_is_freed(client):
    job, works = client.job("j", every=ONE_TICK), weakref.WeakSet()

    def add():
        def work(_):
            pass

        works.add(work)
        scheduler.add(job, work)

    with client.scheduler(1) as scheduler:
        add()
        with pytest.raises(ticklease.InvalidArgumentError):
            add()
        until(lambda: len(works) == 1)
        scheduler.remove("j")
        until(lambda: not works)


async def test_a_removed_async_job_is_freed_and_its_name_takes_new_work(connect_aio):
    runs = []

    async def first(_):
        runs.append("first")

    async def second(_):
        runs.append("second")

    async with connect_aio() as client, await client.scheduler(1) as scheduler:
        job, kept = client.job("j", every=0.05), weakref.ref(first)
        await scheduler.add(job, first)
        del first
        await eventually(lambda: runs)
        await scheduler.remove("j")
        runs.clear()
        await scheduler.add(job, second)
        await eventually(lambda: runs and kept() is None)
    assert set(runs) == {"second"}


async def test_removing_a_job_cancels_its_async_work_alone(connect_aio):
    working = set()

    async def work(tick):
        working.update(tick.keys)
        try:
            await asyncio.Future()
        finally:
            working.difference_update(tick.keys)

    async with connect_aio() as client:
        async with await client.scheduler(8) as scheduler:
            for name in "abc":
                job = client.job(name, every=ONE_TICK, run_on_start=True, grace=2)
                await scheduler.add(job, work)
            await eventually(lambda: len(working) == 3)
            assert await scheduler.remove("b")
            assert working == {"a", "c"}
            assert await scheduler.names(after="a", limit=1) == ["c"]
        assert not working


async def test_a_stop_reaches_every_job_while_a_removal_is_waiting(connect_aio):
    ticks, may_end = {}, asyncio.Event()

    async def work(tick):
        ticks[tick.key] = tick
        await may_end.wait()

    async with connect_aio() as client:
        scheduler = await client.scheduler(2)
        for name in "ab":
            await scheduler.add(
                client.job(name, every=ONE_TICK, run_on_start=True, grace=600), work
            )
        await eventually(lambda: len(ticks) == 2)
        removal = asyncio.create_task(scheduler.remove("a"))
        await eventually(ticks["a"].is_stopping)
        stop = asyncio.create_task(scheduler.stop())
        await eventually(ticks["b"].is_stopping)
        may_end.set()
        await asyncio.gather(removal, stop)
