import asyncio
import threading

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

import ticklease
import ticklease.aio
from support import LONG, ONE_TICK, write_files
from ticklease.asgi import Jobs

AT_ONCE = {"every": ONE_TICK, "run_on_start": True, "grace": LONG}


@pytest.fixture
def jobs(url, namespace):
    return Jobs(url, namespace=namespace)


async def test_the_lifespan_ends_only_after_both_kinds_of_work_have_wound_up(jobs, other):
    loop, began, ended = asyncio.get_running_loop(), asyncio.Queue(), []

    @jobs.job(**AT_ONCE)
    async def awaited(tick):
        began.put_nowait((type(tick), threading.current_thread() is threading.main_thread()))
        await tick.wait_stopping()
        ended.append(await jobs.client.job_status("awaited"))

    @jobs.job("blocking", **AT_ONCE)
    def called(tick):
        is_on_the_loop = threading.current_thread() is threading.main_thread()
        loop.call_soon_threadsafe(began.put_nowait, (type(tick), is_on_the_loop))
        tick.wait_stopping()
        ended.append(tick.hand_over())

    async with jobs.lifespan():
        kinds = {await began.get(), await began.get()}
    assert kinds == {(ticklease.aio.Tick, True), (ticklease.Tick, False)}
    assert len(ended) == 2
    outcomes = {job.name: job.last_run.outcome_name for job in other.jobs()}
    assert outcomes == {"awaited": "success", "blocking": "handed_over"}
    with pytest.raises(ticklease.ClosedError, match="lifespan"):
        _ = jobs.client


async def test_work_that_outlasts_its_grace_is_cancelled_and_fails(jobs, other):
    began = asyncio.Event()

    @jobs.job(**AT_ONCE | {"grace": 0})
    async def endless(tick):
        began.set()
        await asyncio.Event().wait()

    async with jobs.lifespan():
        await began.wait()
    assert (other.job_status("endless").last_run.outcome, other.holders()) == ("failure", [])


def test_starlette_can_run_the_lifespan_twice(manual_url, connect):
    jobs, hours, clock = Jobs(connection=print, schema="unused"), [], connect(manual_url)
    jobs.url = manual_url
    jobs.job("hourly", every="1h")(lambda tick: hours.append(tick.at.hour))
    for _ in "ab":
        with TestClient(Starlette(lifespan=jobs.lifespan)):
            clock.advance("2h")
    clock.advance("2h")
    assert hours == [1, 2, 3, 4]


@pytest.mark.parametrize("options", [{"cron": "0 25 * * *"}, {"every": 1, "atempts": 2}, {}])
async def test_a_bad_job_is_named_and_keeps_every_job_from_starting(jobs, other, options):
    jobs.job("good", **AT_ONCE)(lambda _: None)
    jobs.job("bad", **options)(lambda _: None)
    with pytest.raises(ticklease.InvalidArgumentError, match="the job 'bad' cannot run"):
        async with jobs.lifespan():
            pytest.fail("it has started")
    assert other.jobs() == []


async def test_a_declaration_that_cannot_work_is_refused(jobs):
    def work(tick):
        pass

    def generator(tick):
        yield

    declare = jobs.job(every=1)
    assert declare(work) is work
    for wrong, message in [
        (work, "two jobs are named 'work'"),
        (generator, "generator"),
        (lambda tick: None, "no name"),
        (threading.main_thread, "must take one argument"),
    ]:
        with pytest.raises(ticklease.InvalidArgumentError, match=message):
            declare(wrong)
    with pytest.raises(TypeError, match="needs a schedule"):
        jobs.job(work)
    async with jobs.lifespan():
        with pytest.raises(ticklease.InvalidArgumentError, match="before the lifespan"):
            jobs.job("late", every=1)(work)
        with pytest.raises(ticklease.InvalidArgumentError, match="already running"):
            await jobs.lifespan().__aenter__()


def test_the_pages_application_passes_the_pages_test(start, tmp_path):
    assert write_files("docs/asgi.md", tmp_path) == []
    (tmp_path / "database.py").write_text("import contextlib; pool = contextlib.AsyncExitStack()")
    (tmp_path / "test_rest.py").write_text("""if True:
        from fastapi.testclient import TestClient
        import main, with_pool

        def test_a_trigger_is_served_under_the_outer_lifespan(ticklease_clock, capsys):
            main.jobs.url = ticklease_clock.url
            with TestClient(with_pool.app):
                assert TestClient(main.app).post("/cleanup").status_code == 202
                ticklease_clock.advance(0)
            assert capsys.readouterr().out.count("cleaning up") == 1
    """)
    tests = start("-m", "pytest", "-q", "-p", "ticklease.pytest_plugin")
    assert (tests.wait(), tests.lines()[-1][:8]) == (0, "2 passed"), tests.lines()
