"""A loop that ends without having been stopped says so, to its waiter and in the log."""

import asyncio
import threading

import pytest

import ticklease
from support import ONE_TICK, until


def break_a_wait(monkeypatch, runner):
    def fail_once(_):
        monkeypatch.undo()
        raise OSError("no more descriptors")

    monkeypatch.setattr(f"ticklease.{runner}._running.wait", fail_once)


async def idle(_):
    pass


def loop_task():
    (task,) = [task for task in asyncio.all_tasks() if task.get_name() == "ticklease-loop"]
    return task


@pytest.mark.parametrize(
    ("run", "name"),
    [
        (lambda client: client.job("j", every=ONE_TICK).run(print), "the job 'j'"),
        (lambda client: client.election("e").run(print), "the candidacy for 'e'"),
        (lambda client: client.scheduler(1).wait(), "a scheduler"),
    ],
)
def test_a_fault_that_ends_a_loop_is_raised_and_logged(client, monkeypatch, caplog, run, name):
    break_a_wait(monkeypatch, "_threads")
    with pytest.raises(ticklease.InternalError, match="no more descriptors") as raised:
        run(client)
    assert isinstance(raised.value.__cause__, OSError)
    assert f"{name} runs no more" in caplog.text


def test_a_loop_whose_thread_cannot_start_stands_down(client, monkeypatch):
    def refuse(_):
        until(election.is_leader)
        raise RuntimeError("can't start new thread")

    election = client.election("e")
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        with pytest.raises(RuntimeError) as kept:
            election.start(print)
    until(lambda: not election.is_leader())
    assert kept.tb


@pytest.mark.parametrize("how", ["run", "start"])
async def test_a_fault_that_ends_an_async_loop_is_raised_and_logged(
    connect_aio, monkeypatch, caplog, how
):
    async with connect_aio() as client:
        break_a_wait(monkeypatch, "_asyncio")
        job = client.job("j", every=ONE_TICK)
        waiting = job.run(idle) if how == "run" else (await job.start(idle)).wait()
        with pytest.raises(ticklease.InternalError, match="no more descriptors"):
            await waiting
    assert "the job 'j' runs no more" in caplog.text


@pytest.mark.parametrize("has_begun", [False, True])
async def test_a_loop_whose_task_is_cancelled_says_so(connect_aio, caplog, has_begun):
    async with connect_aio() as client:
        running = await client.job("j", every=ONE_TICK).start(idle)
        if has_begun:
            await asyncio.sleep(0)
        loop_task().cancel()
        with pytest.raises(ticklease.CancelledError):
            await running.wait()
    assert "the job 'j' runs no more" in caplog.text


async def test_a_stop_a_close_and_a_cancelled_run_are_not_reported(connect_aio, other, caplog):
    async with connect_aio() as client:
        job = client.job("j", every=ONE_TICK)
        running = asyncio.create_task(job.run(idle))
        while not any(task.get_name() == "ticklease-loop" for task in asyncio.all_tasks()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        running.cancel()
        await asyncio.wait([running])
        stopped, closed = await job.start(idle), await job.start(idle)
        await stopped.stop()
    await stopped.wait()
    await closed.wait()
    blocking = other.job("j", every=ONE_TICK).start(print)
    other.close()
    blocking.wait()
    assert "runs no more" not in caplog.text
