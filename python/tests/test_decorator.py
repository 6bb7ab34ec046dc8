import asyncio
import inspect

import pytest

import ticklease
import ticklease.aio
from support import ONE_TICK, place


def test_a_function_runs_on_one_replica_with_its_own_arguments(client, other):
    def add(left, *, right):
        """Add."""
        return left + right, ticklease.current_tick().attempt

    here, there = (c.job("j", every=ONE_TICK).once_per_tick(add) for c in (client, other))
    assert [here(1, right=2), there(1, right=2), here(3, right=4)] == [(3, 1), None, None]
    assert (here.__name__, here.__doc__) == ("add", "Add.")
    assert inspect.signature(here) == inspect.signature(add)
    with pytest.raises(ticklease.InvalidArgumentError):
        ticklease.current_tick()


async def test_an_async_function_runs_once_with_either_kind_of_client(client, connect_aio):
    async def double(number):
        await ticklease.aio.current_tick().save_checkpoint(b"ran")
        return 2 * number

    async with connect_aio() as other:
        copies = [c.job("j", every=ONE_TICK).once_per_tick(double) for c in (client, other)]
        assert all(map(inspect.iscoroutinefunction, copies))
        results = await asyncio.gather(*(copy(4) for copy in copies * 4))
    assert [result for result in results if result is not None] == [8]


async def test_an_exception_is_recorded_and_reaches_the_scheduler(client):
    def blocking():
        raise KeyError("blocking")

    async def awaited():
        raise KeyError("async")

    job = client.job("j", every=ONE_TICK, attempts=2)
    with pytest.raises(KeyError):
        job.once_per_tick(blocking)()
    assert job.status().last_run.error == f"KeyError: 'blocking' (at {place(blocking)})"
    with pytest.raises(KeyError):
        await job.once_per_tick(awaited)()
    assert job.status().last_run.error == f"KeyError: 'async' (at {place(awaited)})"


def test_an_error_of_the_client_is_never_taken_for_a_skip(client):
    work = client.job("j", every=ONE_TICK).once_per_tick(print)
    client.close()
    with pytest.raises(ticklease.ClosedError):
        work()


def test_what_could_not_run_under_the_tick_is_refused(client):
    def generator():
        yield

    for function in (generator, "text"):
        with pytest.raises(ticklease.InvalidArgumentError):
            client.job("j", every=ONE_TICK).once_per_tick(function)
