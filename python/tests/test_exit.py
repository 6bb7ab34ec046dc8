import contextlib
import gc
import signal
import sys

import pytest

import ticklease
from support import ONE_TICK, PROGRAMS


@pytest.mark.parametrize(
    ("case", "exits"),
    [
        ("errors", 6),
        ("asyncio_errors", 6),
        ("an_index", 1),
        ("an_id", 1),
        ("a_finalizer", 1),
        ("a_traceback", 1),
    ],
)
def test_an_exit_is_clean_whatever_daemon_threads_are_in_the_middle_of(start, case, exits):
    for _ in range(exits):
        start(PROGRAMS / "daemon_threads.py", case, url="memory://").succeed()


@contextlib.contextmanager
def python_under_native_frames():
    """Give the names of the functions that run under a native call, with collections frequent."""
    found, calls = set(), []

    def watch(frame, event, function):
        if event == "call" and calls:
            found.add(f"{frame.f_code.co_name} under {calls[-1]}")
        elif event.startswith("c_"):
            owner = getattr(function, "__self__", None)
            if "ticklease._native" in (type(owner).__module__, function.__module__):
                calls.append(function.__name__) if event == "c_call" else calls.pop()

    def collection(*_):
        pass

    thresholds = gc.get_threshold()
    gc.callbacks.append(collection)
    gc.set_threshold(1, 10**6, 10**6)
    sys.setprofile(watch)
    try:
        yield found
    finally:
        sys.setprofile(None)
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(collection)


async def test_no_python_code_runs_under_a_native_call(client, connect_aio):
    """An exit that stops a daemon thread in such code aborts the process."""

    class Text(str):
        def __float__(self):
            raise ValueError

    async def gone(_):
        return ticklease.Verdict.gone()

    refused = [
        lambda: client.try_acquire([]),
        lambda: client.try_acquire([1]),
        lambda: client.try_acquire("\ud800"),
        lambda: client.job("j", every=Text("never")),
        lambda: client.pause(None),
        lambda: client.revoke("k", force="no"),
        lambda: ticklease.connect(b"memory://"),
    ]
    earlier = signal.signal(signal.SIGALRM, lambda *_: None)
    try:
        with python_under_native_frames() as found:
            for call in refused:
                with pytest.raises((ValueError, TypeError)):
                    call()
            assert client.job("j", every=ONE_TICK).try_run(lambda tick: (tick.keys, tick.at))
            async with connect_aio() as theirs:
                ledger = theirs.ledger("l")
                async with await ledger.admit("t", b"id"):
                    assert await ledger.sweep(gone)
                assert await theirs.election("e").leader() is None
                with pytest.raises(ticklease.InvalidArgumentError):
                    await theirs.release("nonsense")
            with client.acquire("k", ttl=600, label="mine") as lease:
                signal.setitimer(signal.ITIMER_REAL, 0.02)
                assert not lease.wait_lost(0.2)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
    assert found == set()


@pytest.mark.parametrize("is_enabled", [True, False])
def test_calls_leave_the_collector_as_it_was(client, is_enabled):
    if not is_enabled:
        gc.disable()
    try:
        with pytest.raises(ticklease.InvalidArgumentError):
            client.try_acquire([])
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()
