import functools
import inspect
import pickle
import re
from datetime import date, datetime, timedelta

import pytest

import ticklease
import ticklease.aio
from support import ONE_TICK, ROOT

CLASSES = [name for name in ticklease.aio.__all__ if name[0].isupper()]


def surface(kind):
    members = {name: getattr(kind, name) for name in dir(kind) if not name.startswith("_")}
    assert all(inspect.getdoc(member) for member in members.values())
    return {
        name: callable(member)
        and [(p.name, p.kind, p.default) for p in inspect.signature(member).parameters.values()]
        for name, member in members.items()
    }


@pytest.mark.parametrize("name", CLASSES)
def test_both_apis_have_the_same_documented_methods_and_arguments(name):
    assert surface(getattr(ticklease, name)) == surface(getattr(ticklease.aio, name))


def test_asyncio_is_imported_only_when_aio_is_first_used(start):
    code = "import sys, ticklease; assert 'asyncio' not in sys.modules; ticklease.aio.connect"
    start("-c", code).succeed()


def test_each_documented_kind_has_an_error_that_survives_pickling():
    documented = re.findall(r"^\| `([a-z_]+)` \|", (ROOT / "docs/errors.md").read_text(), re.M)
    errors = {error.kind: error for error in ticklease.Error.__subclasses__()}
    assert len(errors) == 12
    assert set(errors) <= set(documented)
    for error in errors.values():
        assert getattr(ticklease, error.__name__) is error
        copy = pickle.loads(pickle.dumps(error("why")))
        assert (type(copy), str(copy)) == (error, "why")


@pytest.mark.parametrize("every", [90, 90.0, "1m30s", "PT90S", timedelta(seconds=90)])
def test_a_duration_is_seconds_text_or_a_timedelta(client, every):
    assert client.job("j", every=every).status().schedule == "every 1m30s"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.try_acquire([]), "key"),
        (lambda c: c.try_acquire("a\0b"), "NUL"),
        (lambda c: c.try_acquire("k", ttl=float("nan")), "ttl"),
        (lambda c: c.try_acquire("k", ttl=True), "ttl"),
        (lambda c: c.acquire("k", wait=timedelta(seconds=-1)), "wait"),
        (lambda c: c.job("j"), "every or cron"),
        (lambda c: c.job("j", every=1, cron="@daily"), "every or cron"),
        (lambda c: c.job("j", every=1, attempts=1.5), "attempts"),
        (lambda c: c.job("j", every=1).try_tick(datetime.now()), "time zone"),  # noqa: DTZ005
        (lambda c: c.job("j", every=1).start(None), "function"),
        (lambda c: c.holders(limit=-1), "limit"),
        (lambda c: c.history("j", limit=-1), "limit"),
        (lambda c: c.job("j", every=1).ticks(count=-1), "count"),
        (lambda c: c.job("j", every=1).ticks(count=10**30), "count"),
        (lambda c: c.job("j", every=1).ticks(date.min), "after is of type date"),
        (lambda c: c.job("j", every=1).run_owed(None), "function"),
        (lambda c: c.trigger("j", until=datetime.now()), "until is .* time zone"),  # noqa: DTZ005
        (lambda c: c.advance(-1), "by is -1"),
        (lambda c: c.scheduler(0), "concurrency"),
        (lambda c: c.release("nonsense"), "token"),
        (lambda _: ticklease.Verdict.alive(b"one"), "collection"),
        (lambda _: ticklease.current_tick(), "no tick"),
        (lambda _: ticklease.connect("oracle://db"), "oracle"),
    ],
)
def test_a_bad_value_is_named_in_the_error(client, call, message):
    with pytest.raises(ticklease.InvalidArgumentError, match=message):
        call(client)


@pytest.mark.parametrize(
    "method",
    [
        lambda _: functools.partial(ticklease.connect, "memory://"),
        lambda c: functools.partial(c.try_acquire, "k"),
        lambda c: functools.partial(c.acquire, "k"),
        lambda c: functools.partial(c.job, "j", cron="@daily"),
        lambda c: functools.partial(c.pause, "j"),
        lambda c: c.job("j", every=1).pause,
        lambda c: functools.partial(c.trigger, "j"),
        lambda c: c.job("j", every=1).trigger,
        lambda c: functools.partial(c.election, "e"),
        lambda c: functools.partial(c.semaphore, "s"),
        lambda c: c.semaphore("s", 1).try_acquire,
        lambda c: c.semaphore("s", 1).acquire,
        lambda c: functools.partial(c.ledger, "l"),
        lambda c: functools.partial(c.ledger("l").sweep, print),
    ],
)
def test_the_library_knows_each_option_by_its_keyword(client, method):
    call = method(client)
    options = set(inspect.signature(call).parameters) - {"under", "at", "until", "connection"}
    assert options
    for name in options:
        # No option takes a negative number.
        with pytest.raises(ticklease.InvalidArgumentError, match=rf"^{name} (takes|is -1) "):
            call(**{name: -1})


def test_a_wrong_type_is_named_in_the_error(client):
    with pytest.raises(TypeError, match="ttl cannot be given as list"):
        client.try_acquire("k", ttl=[1])
    with pytest.raises(TypeError, match="skip cannot be given as str"):
        client.resume("j", skip="no")


def test_async_work_is_refused_by_the_blocking_api_before_it_costs_a_tick(client):
    async def work(_):
        pass

    job = client.job("j", every=ONE_TICK)
    with pytest.raises(ticklease.InvalidArgumentError, match=r"ticklease\.aio"):
        job.try_run(work)
    assert job.status().last_run is None
    with pytest.raises(ticklease.InvalidArgumentError, match=r"ticklease\.aio"):
        job.try_run(lambda tick: work(tick))
    assert job.status().last_run.outcome == "failure"


async def test_a_generator_is_refused_before_it_costs_a_tick(client, connect_aio):
    def generator(_):
        yield

    async def async_generator(_):
        yield

    job = client.job("j", every=ONE_TICK)
    async with connect_aio() as aio:
        for work in (generator, async_generator):
            for call in (job.try_run, job.run_owed, job.start):
                with pytest.raises(ticklease.InvalidArgumentError, match="generator"):
                    call(work)
            with pytest.raises(ticklease.InvalidArgumentError, match="generator"):
                await aio.job("j", every=ONE_TICK).try_run(work)
    assert job.status().last_run is None


def test_a_lease_refuses_to_be_pickled(client):
    with client.acquire("k") as lease, pytest.raises(TypeError, match="detach"):
        pickle.dumps(lease)


def test_an_abandoned_tick_is_recorded_as_that(client):
    job = client.job("j", every=ONE_TICK)
    with job.try_tick() as tick:
        assert tick.abandon()
    assert job.status().last_run.outcome == "abandoned"


def test_objects_know_their_names(client):
    with client.acquire(["y", "x"]) as lease:
        assert (lease.key, client.election("e").name, client.ledger("l").name) == ("y", "e", "l")


def test_none_is_refused_as_a_checkpoint_and_deletes_nothing(client):
    with client.acquire("k") as lease:
        lease.save_checkpoint(b"cursor")
        with pytest.raises(TypeError, match="clear_checkpoint"):
            lease.save_checkpoint(None)
        assert lease.checkpoint == b"cursor"


def test_a_lease_that_is_let_expire_keeps_its_key_past_its_block(client):
    with client.acquire("k", ttl=600) as lease:
        assert (lease.let_expire(), lease.let_expire()) == (True, False)
    assert [holder.key for holder in client.holders()] == ["k"]


def test_only_a_store_that_is_down_or_silent_is_transient():
    errors = ticklease.Error.__subclasses__()
    assert {e.kind for e in errors if e("why").is_transient()} == {"unavailable", "timeout"}


@pytest.mark.parametrize(
    "call",
    [
        lambda c: c.job("j", every=1).try_tick("9" * 20_000_000),
        lambda c: c.holders(limit=-(10**4000)),
        lambda c: c.scheduler(-(10**9000)),
    ],
)
def test_a_huge_argument_is_not_echoed(client, call):
    with pytest.raises(ticklease.InvalidArgumentError) as raised:
        call(client)
    assert len(str(raised.value)) < 200


def test_what_stands_for_a_count_or_for_bytes_is_taken(client):
    class One(float):
        def __index__(self):
            return 1

    with client.acquire(("a", "b")):
        assert len(client.holders(limit=One(1))) == 1
    ledger = client.ledger("l")
    for id in (b"a", b"b", b"c"):
        ledger.put("t", id)
    (report,) = ledger.sweep(lambda _: ticklease.Verdict.alive([bytearray(b"a"), memoryview(b"b")]))
    assert (report.outcome, report.deleted) == ("alive", 1)
    for wrong in ("a", 1):
        (report,) = ledger.sweep(lambda _, wrong=wrong: ticklease.Verdict.alive([wrong]))
        assert (report.outcome, report.deleted) == ("unknown", 0)


def test_an_error_of_a_kind_without_a_class_keeps_its_word(client, monkeypatch):
    monkeypatch.delitem(ticklease._errors._BY_KIND, "busy")
    with client.acquire("k"), pytest.raises(ticklease.Error) as raised:
        client.acquire("k", wait=0)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (type(error), error.kind) == (ticklease.Error, "busy")


def test_no_framework_is_imported_by_the_package_or_by_gunicorns_hooks(start):
    code = (
        "import sys, ticklease.aio, ticklease.asgi, ticklease.django.gunicorn; print(*sys.modules)"
    )
    (modules,) = start("-c", code).succeed()
    frameworks = {"celery", "django", "opentelemetry", "prometheus_client", "pytest", "starlette"}
    assert not frameworks & set(modules.split())
