import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import LONG, ONE_TICK, PROGRAMS, assert_each_once, until


@pytest.mark.store
def test_forked_children_share_a_job_and_leave_the_parent_alone(start):
    process = start(PROGRAMS / "forks.py")
    process.succeed()
    assert len(process.lines("tick")) == 9
    assert_each_once(process.lines("tick"))
    assert len(set(process.lines("owner parent:"))) == 3
    assert set(process.lines("loop")) == {"loop parent"}


def exit_carelessly(start, client, url, numbers):
    for number in numbers:
        process = start(PROGRAMS / "careless_exit.py", number, url=url)
        process.succeed()
        assert "Traceback" not in process.errors
    assert client.holders("idle-") == []
    hung = {f"hung-{number}" for number in numbers if number % 4 == 0}
    assert {holder.key for holder in client.holders("hung-")} == hung


def test_200_exits_with_nothing_closed_are_clean_and_free_idle_leases(start, connect, tmp_path):
    """Each grace and TTL is an hour, so an exit that waited for one would time out."""

    def fifty(first):
        url = f"sqlite://{tmp_path}/{first}.db"
        exit_carelessly(start, connect(url), url, range(first, first + 50))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(fifty, range(0, 200, 50)))


@pytest.mark.store
def test_an_exit_frees_idle_leases_and_not_those_under_work(start, observer, shared_url):
    exit_carelessly(start, observer, shared_url, range(4))


@pytest.mark.store
@pytest.mark.parametrize("api", ["blocking", "asyncio"])
def test_ctrl_c_ends_a_waiting_acquire_and_no_grant_follows(start, observer, api):
    with observer.acquire("k", ttl=LONG):
        process = start(PROGRAMS / "interrupted.py", api)
        process.await_lines("waiting")
        process.signal(signal.SIGINT)
        process.await_lines("interrupted")
    assert process.succeed()[-1] == "grants 1"
    assert observer.holders() == []


def test_a_sigterm_handler_that_exits_lets_the_work_finish(start, observer):
    code = f"""if True:
        import os, signal, sys, ticklease
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        url, namespace = os.environ["TICKLEASE_URL"], os.environ["TICKLEASE_NAMESPACE"]
        with ticklease.connect(url, namespace=namespace) as client:
            job = client.job("j", every="{ONE_TICK}", run_on_start=True, grace={LONG})
            job.run(lambda tick: (print("working"), tick.wait_stopping()))
    """
    process = start("-c", code)
    process.await_lines("working")
    process.signal(signal.SIGTERM)
    process.succeed()
    assert observer.job_status("j").last_run.outcome == "success"


def test_a_signal_that_another_thread_receives_still_ends_run(start):
    code = """if True:
        import signal, sys, threading, ticklease
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        ticks = []

        def work(tick):
            ticks.append(tick.at)
            # By then the main thread is waiting.
            if len(ticks) == 3:
                signal.pthread_kill(threading.get_ident(), signal.SIGTERM)

        with ticklease.connect("memory://") as client:
            client.job("j", every=0.05).run(work)
    """
    start("-c", code).succeed()


def test_waits_let_other_greenlets_run_under_gevent(start):
    assert start(PROGRAMS / "greenlets.py").succeed() == ["grants 2"]


@pytest.mark.parametrize(
    "reused_by", ["nothing", pytest.param("files", marks=pytest.mark.store), "sockets"]
)
def test_a_daemon_uses_old_and_new_clients_and_keeps_its_descriptors(start, reused_by):
    process = start(PROGRAMS / "daemonize.py", reused_by)
    process.succeed()
    assert until(lambda: process.lines("ended")) == ["ended well"], process.errors
