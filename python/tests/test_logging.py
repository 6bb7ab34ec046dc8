import logging
import threading

import pytest

from support import ONE_TICK, PATIENCE, PROGRAMS, until


def levels(caplog, text):
    return {r.levelno for r in caplog.records if r.name == "ticklease" and text in r.getMessage()}


def test_a_loss_is_a_warning_of_the_ticklease_logger(client, other, caplog):
    with client.acquire("100%s-lost", ttl=3) as lease:
        other.revoke("100%s-lost")
        assert lease.wait_lost(PATIENCE)
    until(lambda: logging.WARNING in levels(caplog, "100%s-lost"))


def test_the_level_of_the_logger_decides_what_is_logged(client, caplog):
    caplog.set_level(logging.WARNING, "ticklease")
    client.job("quiet", every=ONE_TICK).try_run(lambda _: None)
    caplog.set_level(logging.DEBUG, "ticklease")
    client.job("loud", every=ONE_TICK).try_run(lambda _: None)
    until(lambda: levels(caplog, "loud"))
    assert not levels(caplog, "quiet")


def test_a_handler_that_hangs_delays_no_renewal(client, caplog):
    entered, leave = threading.Event(), threading.Event()

    class Hanging(logging.Handler):
        def emit(self, _):
            entered.set()
            leave.wait(2 * PATIENCE)

    caplog.set_level(logging.DEBUG, "ticklease")
    logging.getLogger("ticklease").addHandler(handler := Hanging())
    try:
        client.job("j", every=ONE_TICK).try_run(lambda _: None)
        assert entered.wait(PATIENCE)
        with client.acquire("k", ttl=3):
            until(lambda: client.metrics().renewals >= 1)
    finally:
        leave.set()
        logging.getLogger("ticklease").removeHandler(handler)


@pytest.mark.store
def test_debug_logging_from_eight_threads_does_not_deadlock(start):
    """Row 32."""
    process = start(PROGRAMS / "debug_logging.py")
    process.succeed()
    for thread in range(8):
        assert f"job-{thread}" in process.errors
