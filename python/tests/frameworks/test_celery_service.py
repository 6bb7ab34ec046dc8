import shutil
import signal
from pathlib import Path

import pytest
from celery import Celery, signature
from celery.exceptions import TaskRevokedError

from support import MAX_WAIT, until
from ticklease.celery import TickFailedError

FLAGS = "--loglevel INFO --without-gossip --without-mingle --without-heartbeat"
REPLICA = f"-m celery --app celery_service worker --beat -s {{name}} -n {{name}} -c 1 {FLAGS}"


@pytest.fixture
def service(deploy, redis_url):
    """The outage is the store's alone: the broker is the same server, but not behind the relay."""
    service = deploy("report", "reports", redis_url)
    service.variables |= {"BROKER_URL": redis_url, "REPORT_SECONDS": "1", "C_FORCE_ROOT": "1"}
    return service


def test_two_beats_run_each_tick_once_through_a_restart_a_kill_and_an_outage(service):
    for _ in "ab":
        service.add_replica(REPLICA)
    service.await_ticks(3)

    with service.run_held_up() as (run, replica):
        replica.signal(signal.SIGTERM)
        replica.await_lines("worker: Warm shutdown")
    replica.succeed()
    assert service.await_success(run.tick).owner == run.owner
    service.replicas.remove(replica)
    service.add_replica(REPLICA)

    service.survive_a_kill(REPLICA)
    service.survive_an_outage()
    for replica in service.replicas:
        until(lambda replica=replica: " ready." in replica.errors)
    service.stop()
    service.assert_each_tick_ran_once(1)


@pytest.fixture
def worker(service):
    shutil.copy(Path(__file__).with_name("celery_cases.py"), service.folder)
    return service.start(f"-m celery --app celery_cases worker -c 2 {FLAGS}")


@pytest.fixture
def send(redis_url):
    with Celery(broker=redis_url, backend=redis_url, set_as_current=False) as app:
        yield lambda name, *args, **options: app.send_task(f"celery_cases.{name}", args, **options)


def end_of(result):
    until(result.ready)
    return result.state, result.get(MAX_WAIT, propagate=False)


def outcomes(service, name):
    runs = service.observer.history(f"celery_cases.{name}")
    return [run.outcome for run in reversed(runs) if run.attempt]


def test_a_redelivery_waits_out_the_dead_lease_and_succeeds_only_with_a_further_attempt(
    service, worker, send
):
    once, *for_good = map(send, ["killed_once", "killed_for_good", "killed_before_later_ticks"])
    assert end_of(once) == ("SUCCESS", 2)
    assert outcomes(service, "killed_once") == ["lost", "success"]
    for state, error in map(end_of, for_good):
        assert (state, type(error)) == ("FAILURE", TickFailedError)
        assert "ended as lost" in str(error)
    assert outcomes(service, "killed_before_later_ticks") == ["lost"]


def test_a_task_succeeds_only_if_its_run_did(service, worker, send):
    names = ["fails_once", "always_fails", "retries_itself", "hands_over", "loses_its_lease"]
    results = dict(zip(names, map(send, names), strict=True))
    ends = {name: end_of(result) for name, result in results.items()}
    assert ends["fails_once"] == ("SUCCESS", [2, 0])
    second, first = service.observer.history("celery_cases.fails_once")
    assert (second.started - first.ended).total_seconds() >= 2
    assert ends["hands_over"] == ("SUCCESS", ["half", 1])
    failures = {name: repr(error) for name, (state, error) in ends.items() if state == "FAILURE"}
    assert failures["always_fails"] == "KeyError(2)"
    assert failures["retries_itself"].startswith("TickFailedError")
    assert failures["loses_its_lease"].startswith("LeaseLostError")
    assert "the task celery_cases.misscheduled will fail" in worker.errors


def test_a_task_waits_out_an_outage_and_its_copy_is_revoked_with_no_callback(service, worker, send):
    link = signature("celery_cases.callback")
    with service.store.down():
        first = send("succeeds", "first", link=link)
        until(lambda: first.state == "RETRY")
    assert end_of(first) == ("SUCCESS", "first")
    state, error = end_of(send("succeeds", "copy", link=link))
    assert (state, type(error)) == ("REVOKED", TaskRevokedError)
    assert "already_ran" in str(error)
    assert end_of(send("callback", "last"))[0] == "SUCCESS"
    callbacks = service.folder / "callbacks"
    until(lambda: sorted(callbacks.read_text().split()) == ["first", "last"])
