// Package tickotel gives each run of a job an OpenTelemetry span.
package tickotel

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"ticklease"
	"ticklease/internal/echo"
)

// Option is a setting of [Trace]. The zero Option is ignored.
type Option struct{ provider trace.TracerProvider }

// WithTracerProvider makes the spans with provider, in place of the global one.
func WithTracerProvider(provider trace.TracerProvider) Option { return Option{provider} }

// Trace returns work that runs in a span called "ticklease JOB", which its context carries. Each
// span starts a trace of its own, and links to the span that the caller was in, if any.
//
// The attributes are ticklease.job, ticklease.tick, ticklease.attempt, ticklease.cause and
// ticklease.fence. The status is an error if work returns one, panics or loses its lease.
func Trace(work ticklease.Work, options ...Option) ticklease.Work {
	if work == nil {
		return nil // The job refuses it.
	}
	tracer := tracerOf(options)
	return func(ctx context.Context, tick *ticklease.Tick) error {
		ctx, span := tracer().Start(ctx, "ticklease "+tick.Key(),
			trace.WithNewRoot(), trace.WithLinks(trace.LinkFromContext(ctx)), trace.WithAttributes(
				attribute.String("ticklease.job", tick.Key()),
				attribute.String("ticklease.tick", tick.At().Format(time.RFC3339Nano)),
				attribute.Int("ticklease.attempt", tick.Attempt()),
				attribute.String("ticklease.cause", string(tick.Cause())),
				attribute.Int64("ticklease.fence", int64(tick.Fence())),
			))
		hasReturned := false
		// Deferred directly, End would raise a panic again, and its place would be recorded as End's.
		defer func() {
			if !hasReturned {
				span.SetStatus(codes.Error, "the work panicked, or ended its goroutine")
			}
			span.End()
		}()
		err := work(ctx, tick)
		hasReturned = true
		if err != nil {
			fail(span, err)
		} else if lost := tick.EnsureHeld(); lost != nil {
			fail(span, lost)
		}
		return err
	}
}

// tracerOf looks up the global provider for each span, since a program may replace it.
func tracerOf(options []Option) func() trace.Tracer {
	provider := otel.GetTracerProvider
	for _, option := range options {
		if option.provider != nil {
			provider = func() trace.TracerProvider { return option.provider }
		}
	}
	return func() trace.Tracer { return provider().Tracer("ticklease") }
}

// fail records what RecordError would, but cut to a size that an exporter takes.
func fail(span trace.Span, err error) {
	message := strings.ToValidUTF8(echo.Cut(fmt.Sprint(err)), "\uFFFD")
	span.AddEvent("exception", trace.WithAttributes(
		attribute.String("exception.type", fmt.Sprintf("%T", err)), attribute.String("exception.message", message)))
	span.SetStatus(codes.Error, message)
}
