import json
import signal

import pytest

from deployment import pid_of
from support import until

GUNICORN = (
    "-m gunicorn --config python:ticklease.django.gunicorn --no-control-socket "
    "--bind unix:{name} shop.wsgi"
)


@pytest.fixture
def site(deploy):
    site = deploy("shop.report", "shop_report")
    site.variables["REPORT_EVERY"] = "500ms"
    site.start("manage.py migrate").succeed()
    assert site.observer.jobs() == []
    return site


@pytest.mark.parametrize("flags", ["--workers 2", "--preload --threads 2"])
def test_gunicorn_runs_each_tick_once_through_a_reload_a_kill_and_an_outage(site, flags):
    command = f"{GUNICORN} {flags}"
    with site.store.down():
        for replica in [site.add_replica(command) for _ in "ab"]:
            site.await_health(replica)
    site.await_ticks(3)

    with site.run_held_up() as (run, replica):
        replica.signal(signal.SIGHUP)
        until(lambda: f"Worker exiting (pid: {pid_of(run)})" in replica.errors)
    assert site.await_success(run.tick).owner == run.owner

    masters = {replica.pid for replica in site.replicas}
    site.survive_a_kill(command)
    site.survive_an_outage()
    for replica in site.replicas:
        site.await_health(replica)
        assert site.request(replica, "/")[0] == 200
    site.stop()
    site.assert_each_tick_ran_once(0.5)
    assert not masters & set(map(pid_of, site.successes()))


@pytest.mark.parametrize("kind", ["sync", "gevent"])
def test_a_pool_of_four_serves_requests_after_many_ticks(site, kind):
    site.variables["REPORT_EVERY"] = "200ms"
    replica = site.add_replica(f"{GUNICORN} --worker-class {kind}")
    site.await_ticks(13)
    assert json.loads(site.request(replica, "/")[1]) == {"visits": 1}
    # The request has a transaction, as ATOMIC_REQUESTS is on.
    assert site.request(replica, "/reports", "POST")[0] == 202
    until(lambda: any(run.extra for run in site.successes()))
    site.stop()
    site.assert_each_tick_ran_once(0.2)
    assert "Traceback" not in replica.errors


def test_many_long_jobs_leave_the_site_a_connection(site):
    (site.folder / "shop/jobs.py").write_text("""if True:
        from ticklease.django import job
        from .models import Visit

        def work(tick):
            print("began", Visit.objects.count())
            tick.wait_stopping()

        for name in "abcdef":
            job(name, every="100ms")(work)
    """)
    replica = site.add_replica(GUNICORN)
    replica.await_lines("began", 2)
    assert site.request(replica, "/")[0] == 200
    site.stop()
    assert len(replica.lines("began")) == 2


def test_the_command_starts_with_the_database_down_and_drains_on_sigterm(site):
    with site.store.down():
        site.add_replica("manage.py ticklease run").await_lines("Running shop.report.")
    site.await_ticks(1)
    with site.run_held_up() as (run, replica):
        replica.signal(signal.SIGTERM)
    replica.succeed()
    assert site.await_success(run.tick).attempt == run.attempt
    assert site.observer.holders() == []


def test_a_rollback_undoes_no_claim(site):
    (site.folder / "claim.py").write_text("""if True:
        import shop.wsgi
        from django.db import transaction
        from shop.jobs import report
        from ticklease.django import get_job

        with transaction.atomic():
            assert get_job("shop.report").try_run(report)
            transaction.set_rollback(True)
    """)
    site.start("claim.py").succeed()
    assert len(site.successes()) == 1
    assert site.sql("select * from shop_report").fetchall() == []


def test_the_sites_own_tests_pass_and_touch_only_the_test_database(site):
    # A client from before the test database must not be the tests' client.
    with (site.folder / "shop/jobs.py").open("a") as jobs:
        jobs.write("import ticklease.django; ticklease.django.get_client()\n")
    tests = site.start("manage.py test --noinput", REPORT_EVERY="1m")
    tests.succeed()
    assert "Ran 2 tests" in tests.errors
    assert site.observer.jobs() == []
    name = f"test_{site.variables['PGDATABASE']}"
    assert site.sql("select 1 from pg_database where datname = %s", [name]).fetchall() == []
