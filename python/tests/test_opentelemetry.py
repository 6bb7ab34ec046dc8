import asyncio
from datetime import datetime, timezone

import pytest
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode, get_current_span

import ticklease
import ticklease.opentelemetry
from support import ONE_TICK


@pytest.fixture
def provider():
    provider = TracerProvider(shutdown_on_exit=False)
    ticklease.opentelemetry.instrument(provider)
    yield provider
    ticklease.opentelemetry.uninstrument()


@pytest.fixture
def spans(provider):
    exporter = InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return exporter.get_finished_spans


def test_each_tick_of_a_loop_starts_a_trace_that_has_the_works_spans(
    connect, manual_url, provider, spans
):
    tracer, client, fences = provider.get_tracer("app"), connect(manual_url), []

    def work(tick):
        fences.append(tick.fence)
        tracer.start_span("query").end()

    with tracer.start_as_current_span("boot") as boot, client.job("j", every="1500ms").start(work):
        client.advance(3)
    queries, ticks = spans()[0:4:2], spans()[1:4:2]
    times = ["2027-01-01T00:00:01.5Z", "2027-01-01T00:00:03Z"]
    for query, span, at, fence in zip(queries, ticks, times, fences, strict=True):
        assert (span.name, span.parent) == ("ticklease j", None)
        assert span.status.status_code == StatusCode.UNSET
        assert dict(span.attributes) == {
            "ticklease.job": "j",
            "ticklease.tick": at,
            "ticklease.attempt": 1,
            "ticklease.cause": "schedule",
            "ticklease.fence": fence,
        }
        assert query.parent.span_id == span.context.span_id
        assert [link.context for link in span.links] == [boot.get_span_context()]
    assert len({span.context.trace_id for span in [*ticks, boot]}) == 3


def test_a_time_that_ends_in_zero_keeps_it():
    at = datetime(2027, 1, 1, 0, 0, 10, tzinfo=timezone.utc)
    assert ticklease.opentelemetry._rfc3339(at) == "2027-01-01T00:00:10Z"


def test_a_skip_a_plain_lease_and_a_tick_after_uninstrument_have_no_span(client, spans):
    job = client.job("j", every=ONE_TICK)
    assert job.try_run(lambda tick: tick.__enter__().__exit__(None, None, None))
    assert not job.try_run(print)
    with client.acquire("k"):
        ticklease.opentelemetry.uninstrument()
    assert client.job("later", every=ONE_TICK).try_run(print)
    assert [(span.name, span.status.is_ok) for span in spans()] == [("ticklease j", True)]
    assert not get_current_span().get_span_context().is_valid


def test_an_exception_is_the_spans_error_and_event(client, spans):
    with pytest.raises(ZeroDivisionError):
        client.job("j", every=ONE_TICK).try_run(lambda _: 1 / 0)
    (span,) = spans()
    assert span.status.status_code == StatusCode.ERROR
    assert span.status.description.startswith("ZeroDivisionError: ")
    assert [event.name for event in span.events] == ["exception"]


@pytest.mark.parametrize(
    ("end", "error"),
    [
        (lambda tick: None, None),
        (lambda tick: tick.finish(), None),
        (lambda tick: tick.release(), None),
        (lambda tick: tick.hand_over(), None),
        (lambda tick: tick.finish("no stock"), "no stock"),
        (lambda tick: ticklease.current_tick().finish("no stock"), "no stock"),
        (lambda tick: tick.abandon(), "the tick was abandoned"),
    ],
)
def test_the_span_of_a_block_ends_as_its_tick_does(client, spans, end, error):
    with client.job("j", every=ONE_TICK).try_tick() as tick:
        assert get_current_span().name == "ticklease j"
        end(tick)
    assert [span.status.description for span in spans()] == [error]


def test_work_that_returns_after_its_lease_was_lost_has_an_error(client, other, spans):
    def work(tick):
        other.revoke("j", force=True)
        with pytest.raises(ticklease.LeaseLostError):
            tick.renew()

    with pytest.raises(ticklease.LeaseLostError):
        client.job("j", every=ONE_TICK).try_run(work)
    assert [span.status.status_code for span in spans()] == [StatusCode.ERROR]


@pytest.mark.parametrize("hands_over", [False, True])
async def test_cancelled_work_has_an_error_unless_it_hands_over(connect_aio, spans, hands_over):
    began = asyncio.Event()

    async def work(tick):
        if hands_over:
            tick.hand_over()
        began.set()
        await asyncio.Event().wait()

    async with connect_aio() as client:
        async with client.job("j", every=ONE_TICK, run_on_start=True, grace=0).start(work):
            await began.wait()
        (run,) = await client.history("j")
    assert run.outcome == ("handed_over" if hands_over else "failure")
    assert [span.status.is_ok for span in spans()] == [hands_over]


@pytest.mark.parametrize("hook", ["on_start", "on_end"])
def test_a_tracer_that_raises_costs_no_tick(client, provider, caplog, hook):
    provider.add_span_processor(type("Broken", (SpanProcessor,), {hook: lambda *_, **__: 1 / 0})())
    assert client.job("j", every=ONE_TICK).try_run(lambda _: 7).value == 7
    assert "ZeroDivisionError" in caplog.text
