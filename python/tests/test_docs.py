"""Runs the manual's code, with the test's store and namespace and with short periods."""

import shutil
import signal

import prometheus_client
import pytest

import ticklease
from support import PROGRAMS, ROOT, assert_each_once, code_blocks, until

# Those with the service's own connections are run in `postgres`.
BLOCKS = [block for block in code_blocks("docs/python.md") if "connection=" not in block]
RECIPES = {block.split()[1]: block for block in code_blocks("docs/recipes/python.md")}


@pytest.fixture
def adapt(shared_url, namespace):
    return lambda code: (
        code.replace("postgres://app@db/app", shared_url)
        .replace('"billing"', repr(namespace))
        .replace("=60", "=0.25")
    )


def await_shared_ticks(replicas, start):
    def ticks():
        return [line.split(" ran on ")[0] for replica in replicas for line in replica.lines(start)]

    before = len(ticks())
    until(lambda: len(ticks()) >= before + 6)
    assert_each_once(ticks())


@pytest.mark.parametrize("program", [b for b in BLOCKS if "postgres:" in b], ids=["sync", "async"])
def test_a_quick_start_runs_until_ctrl_c(program, adapt, start, observer):
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = start("-c", heed + adapt(program))
    process.await_lines("cleaning up for", 2)
    process.signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert observer.holders() == []


@pytest.mark.parametrize("block", [b for b in BLOCKS if "connect(" not in b], ids=lambda b: b[:30])
def test_a_fragment_runs_and_prints(block, client, capsys, monkeypatch):
    # Two of them would go on observing the tests that follow.
    monkeypatch.setattr("ticklease._scope.observer", None)
    monkeypatch.setattr("prometheus_client.REGISTRY", prometheus_client.CollectorRegistry())
    exec(block, {"client": client, "ticklease": ticklease})
    assert capsys.readouterr().out


@pytest.mark.store
def test_preloaded_gunicorn_workers_share_a_job_and_leave_the_masters_lease(
    adapt, start, observer, tmp_path
):
    for name in ("app.py", "gunicorn.conf.py"):
        (tmp_path / name).write_text(adapt(RECIPES[name]))
    shutil.copy(PROGRAMS / "preloaded.py", tmp_path)
    flags = "--preload --workers 3 --bind unix:web.sock --no-control-socket preloaded:application"
    master = start("-m", "gunicorn", *flags.split())
    first_workers = {line.split()[1] for line in master.await_lines("worker", 6)}
    (lease,) = observer.holders("master")
    assert lease.owner.endswith(f":{master.pid}")

    # The workers exit, and new ones are forked from a master that has been renewing.
    master.signal(signal.SIGHUP)
    until(lambda: master.errors.count("Worker exiting") >= 3)
    await_shared_ticks([master], "cleaning up for")
    assert master.lines("worker")[-1].split()[1] not in first_workers
    (before,) = observer.holders("master")
    until(lambda: observer.holders("master")[0].until > before.until)
    assert observer.holders("master")[0].lease_id == lease.lease_id

    master.signal(signal.SIGTERM)
    master.succeed()
    for _, pid, owner, holds_the_masters_lease in map(str.split, master.lines("worker")):
        assert int(pid) != master.pid
        assert owner.endswith(f":{pid}")
        assert holds_the_masters_lease == "False"
    assert observer.holders() == []
    assert "Traceback" not in master.errors


def test_the_apscheduler_recipe_runs_each_tick_once(adapt, start):
    program = adapt(RECIPES["scheduler.py"]).replace("scheduler.start", "print(); scheduler.start")
    replicas = [start("-c", program) for _ in "ab"]
    for replica in replicas:
        replica.await_lines("")
    await_shared_ticks(replicas, "cleaning up for")


def test_the_recipes_have_no_other_blocks_than_those_tested_here():
    assert set(RECIPES) == {"app.py", "gunicorn.conf.py", "scheduler.py"}


def test_replicas_of_the_example_run_each_tick_once_and_stop_cleanly(start, shared_url, namespace):
    example = ROOT / "examples/apscheduler_service.py"
    replicas = [start(example, shared_url, "--namespace", namespace, "--every", 0.25) for _ in "ab"]
    for replica in replicas:
        replica.await_lines("")
    await_shared_ticks(replicas, "tick")
    for replica in replicas:
        replica.signal(signal.SIGTERM)
        replica.succeed()
