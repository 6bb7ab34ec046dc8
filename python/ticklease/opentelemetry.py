"""A span for each tick, in OpenTelemetry. This needs the extra `ticklease[opentelemetry]`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from datetime import datetime

from opentelemetry import context, trace

from . import _native, _scope
from ._base import BaseTick
from ._errors import describe

__all__ = ["instrument", "uninstrument"]


def instrument(tracer_provider: trace.TracerProvider | None = None) -> None:
    """Give each tick that this process runs from now on a span, which starts a trace of its own.

    Args:
        tracer_provider: Makes the spans. The default is the global one, even if that is set later.
    """
    tracer = trace.get_tracer("ticklease", _native.VERSION, tracer_provider)
    _scope.observer = functools.partial(_begin, tracer)


def uninstrument() -> None:
    """Start no more spans. Those of running ticks still end."""
    _scope.observer = None


def _begin(tracer: trace.Tracer, lease: _native.Lease) -> Callable[[_scope.Failure], None]:
    tick = BaseTick(lease)
    caller = trace.get_current_span().get_span_context()
    span = tracer.start_span(
        f"ticklease {tick.key}",
        # A loop would otherwise put every tick into the trace that it was started in.
        context=context.Context(),
        links=[trace.Link(caller)] if caller.is_valid else [],
        attributes={
            "ticklease.job": tick.key,
            "ticklease.tick": _rfc3339(tick.at),
            "ticklease.attempt": tick.attempt,
            "ticklease.cause": tick.cause,
            "ticklease.fence": tick.fence,
        },
    )
    token = context.attach(trace.set_span_in_context(span))

    def end(failure: _scope.Failure) -> None:
        context.detach(token)
        if isinstance(failure, BaseException):
            span.record_exception(failure)
            failure = describe(failure)
        if failure is not None:
            span.set_status(trace.StatusCode.ERROR, failure)
        span.end()

    return end


def _rfc3339(time: datetime) -> str:
    """With no trailing zeros in the fraction, as the other languages write it."""
    return f"{time:%Y-%m-%dT%H:%M:%S.%f}".rstrip("0").rstrip(".") + "Z"
