import logging
import re
import threading

import pytest

from support import MAX_WAIT, ONE_TICK, PROGRAMS, until


def levels(caplog, text):
    return {r.levelno for r in caplog.records if r.name == "ticklease" and text in r.getMessage()}


def record_of(caplog, text, job):
    def found():
        mine = [r for r in caplog.records if getattr(r, "ticklease_job", None) == job]
        return [r for r in mine if text in r.getMessage()]

    until(found)
    return found()[-1]


def test_a_records_fields_are_attributes_and_a_plain_formatter_still_shows_them(client, caplog):
    caplog.set_level(logging.INFO, "ticklease")
    tick = client.job("100%s", every=ONE_TICK).try_tick()
    tick.finish('disk\n"full"')
    at = tick.at.strftime("%Y-%m-%dT%H:%M:%SZ")
    failed = record_of(caplog, "tick failed", "100%s")
    assert {name: value for name, value in vars(failed).items() if "ticklease" in name} == {
        "ticklease_message": "tick failed",
        "ticklease_job": "100%s",
        "ticklease_tick": at,
        "ticklease_outcome": "failure",
        "ticklease_error": 'disk\n"full"',
    }
    line = rf'tick failed job="100%s" tick={at} outcome="failure" error="disk\n\"full\""'
    assert logging.Formatter().format(failed) == line
    granted = record_of(caplog, "tick granted", "100%s")
    assert (granted.ticklease_attempt, granted.ticklease_fence) == (1, tick.fence)


def test_a_field_does_not_clash_with_an_attribute_that_the_host_adds(client, caplog):
    make = logging.getLogRecordFactory()

    def with_job(*args, **kwargs):
        record = make(*args, **kwargs)
        record.job = "the host's"
        return record

    logging.setLogRecordFactory(with_job)
    try:
        client.job("ours", every=ONE_TICK).try_tick().finish("broken")
        assert record_of(caplog, "tick failed", "ours").job == "the host's"
    finally:
        logging.setLogRecordFactory(make)


def test_the_traceback_of_background_work_has_its_job_or_election(client, caplog):
    def raised(name):
        return {getattr(r, name, None) for r in caplog.records if r.exc_info}

    client.job("j", every=ONE_TICK, run_on_start=True).start(lambda _: 1 / 0)
    client.election("e").start(lambda _: 1 / 0)
    until(lambda: "j" in raised("ticklease_job") and "e" in raised("ticklease_election"))


def test_a_loss_is_a_warning_of_the_ticklease_logger(client, other, caplog):
    with client.acquire("100%s-lost", ttl=3) as lease:
        other.revoke("100%s-lost")
        assert lease.wait_lost(MAX_WAIT)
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
            leave.wait(2 * MAX_WAIT)

    caplog.set_level(logging.DEBUG, "ticklease")
    logging.getLogger("ticklease").addHandler(handler := Hanging())
    try:
        client.job("j", every=ONE_TICK).try_run(lambda _: None)
        assert entered.wait(MAX_WAIT)
        with client.acquire("k", ttl=3):
            until(lambda: client.metrics().renewals >= 1)
    finally:
        leave.set()
        logging.getLogger("ticklease").removeHandler(handler)


@pytest.mark.store
def test_debug_logging_from_eight_threads_does_not_deadlock(start):
    process = start(PROGRAMS / "debug_logging.py")
    process.succeed()
    for thread in range(8):
        assert f"job-{thread}" in process.errors


def count_records(lines):
    sums = (re.match(r"(\d+) more records like this one", line) for line in lines)
    return sum(int(found[1]) if found else 1 for found in sums)


@pytest.mark.parametrize(
    ("what", "count", "then"),
    [("leases", 5000, "stay"), ("leases", 100, "exit"), ("pins", 100, "stay")],
)
def test_collected_leases_and_pins_are_summed_up_to_the_last_one(start, what, count, then):
    def records():
        lines = process.errors.splitlines()
        return [line for line in lines if "never" in line and "ResourceWarning" not in line]

    process = start(PROGRAMS / "careless_leases.py", what, count, then, url="memory://")
    if then == "stay":
        with process.paused_at("collected"):
            until(lambda: count_records(records()) >= count)
    seconds = float(process.succeed()[0].split()[1])
    assert count_records(records()) == count
    assert len(records()) <= 11 * (int(seconds) + 1)
    assert process.errors.count("ResourceWarning: a ") == 1


def test_a_job_that_fails_fast_hides_no_other_and_a_close_gives_its_count(start):
    code = f"""if True:
        import json, ticklease
        from ticklease import _native, _process
        _process.forward_logs = lambda: None
        with ticklease.connect("memory://") as client:
            for name in ["noisy"] * 50 + ["quiet"]:
                client.job(name, every="{ONE_TICK}").force_tick().finish("broken")
        while record := _native.next_log(0):
            print(json.loads(record[1])["line"])
    """
    lines = start("-c", code).succeed()
    assert count_records(lines) == 51
    assert len(lines) < 51
    assert any(line.startswith("tick failed") and "quiet" in line for line in lines)


def test_a_record_is_cut_however_long_the_failure_in_it(client, caplog):
    client.job("verbose", every=ONE_TICK).try_tick().finish("é" * 10_000_000)
    until(lambda: levels(caplog, "verbose"))
    assert len(caplog.text) < 10_000
    assert len(record_of(caplog, "tick failed", "verbose").ticklease_error) < 5_000


def test_a_lease_that_is_let_expire_is_not_reported_as_collected(start):
    code = "import ticklease; ticklease.connect('memory://').acquire('k').let_expire()"
    process = start("-Wdefault", "-c", code)
    process.succeed()
    assert process.errors == ""
