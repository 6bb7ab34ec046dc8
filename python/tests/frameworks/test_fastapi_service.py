import re
import signal

from support import until

UVICORN = "-m uvicorn --uds {name} --no-access-log fastapi_service:app"
# After a clean shutdown, uvicorn ends itself with the signal.
STOPPED = (0, -signal.SIGTERM)


def test_uvicorn_runs_each_tick_once_through_a_restart_a_kill_and_an_outage(deploy):
    service = deploy("report", "reports")
    service.variables["REPORT_EVERY"] = "500ms"
    with service.store.down():
        for replica in [service.add_replica(UVICORN) for _ in "ab"]:
            service.await_health(replica)
            assert "ticklease_losses_total 0.0" in service.request(replica, "/metrics")[1]
    service.await_ticks(3)

    with service.run_held_up() as (run, replica):
        pages = service.request(replica, "/metrics")[1]
        assert re.search(r'^ticklease_grants_total{kind="tick"} [1-9]', pages, re.M)
        replica.signal(signal.SIGTERM)
        until(lambda: "Waiting for application shutdown" in replica.errors)
    assert replica.wait() in STOPPED
    assert "Application shutdown complete" in replica.errors
    assert service.await_success(run.tick).owner == run.owner
    service.replicas.remove(replica)
    service.add_replica(UVICORN)

    service.survive_a_kill(UVICORN)
    service.survive_an_outage()
    for replica in service.replicas:
        service.await_health(replica)
    assert service.request(replica, "/reports", "POST")[0] == 202
    until(lambda: any(run.extra for run in service.successes()))
    service.stop(STOPPED)
    service.assert_each_tick_ran_once(0.5)
