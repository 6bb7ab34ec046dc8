package tickotel_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"ticklease"
	kit "ticklease/internal/testkit"
	"ticklease/tickotel"
)

func idle(context.Context, *ticklease.Tick) error { return nil }

func newProvider() (*sdk.TracerProvider, *tracetest.SpanRecorder) {
	recorder := tracetest.NewSpanRecorder()
	return sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder)), recorder
}

func attributes(span sdk.ReadOnlySpan) (text string) {
	for _, attribute := range span.Attributes() {
		text += fmt.Sprintf("%s=%#v ", attribute.Key, attribute.Value.AsInterface())
	}
	return text
}

// tryTraced runs work once, and returns its only span, the run as it was stored, and TryRun's error.
func tryTraced(t *testing.T, client *ticklease.Client, work ticklease.Work) (_ sdk.ReadOnlySpan, _ *ticklease.Run, err error) {
	provider, recorder := newProvider()
	job := kit.Must(client.Job("report", kit.Rarely))
	func() {
		defer func() { _ = recover() }()
		_, err = job.TryRun(t.Context(), tickotel.Trace(work, tickotel.WithTracerProvider(provider)))
	}()
	kit.Equal(t, len(recorder.Ended()), 1)
	return recorder.Ended()[0], kit.Must(job.Status(t.Context())).LastRun, err
}

func TestEachTickOfALoopIsATraceOfItsOwnWithTheWorksSpansInIt(t *testing.T) {
	provider, recorder := newProvider()
	client := kit.NewManualSpace().Connect(t, "a")
	ctx, startup := provider.Tracer("test").Start(t.Context(), "startup")
	var fences []uint64
	running := kit.Must(kit.Must(client.Job("report", ticklease.Every(time.Hour))).Start(ctx,
		tickotel.Trace(func(ctx context.Context, tick *ticklease.Tick) error {
			fences = append(fences, tick.Fence())
			_, query := provider.Tracer("test").Start(ctx, "query")
			query.End()
			return nil
		}, tickotel.WithTracerProvider(provider))))
	kit.Check(t, client.Advance(ctx, 2*time.Hour))
	kit.Check(t, running.Stop(ctx))

	spans := recorder.Ended()
	kit.Equal(t, len(spans), 4)
	for i, fence := range fences {
		query, run := spans[2*i], spans[2*i+1]
		kit.Equal(t, run.Name(), "ticklease report")
		kit.Equal(t, attributes(run), fmt.Sprintf(`ticklease.job="report" ticklease.tick="2027-01-01T0%d:00:00Z" `+
			`ticklease.attempt=1 ticklease.cause="schedule" ticklease.fence=%d `, i+1, fence))
		kit.Equal(t, run.Status().Code, codes.Unset)
		kit.Equal(t, run.Parent().IsValid(), false)
		kit.Equal(t, run.Links()[0].SpanContext.SpanID(), startup.SpanContext().SpanID())
		kit.Equal(t, query.Parent().SpanID(), run.SpanContext().SpanID())
	}
	kit.Equal(t, spans[1].SpanContext().TraceID() == spans[3].SpanContext().TraceID(), false)
}

func TestTheGlobalProviderGetsASpanForEachOwedTickAndNoneForASkip(t *testing.T) {
	work := tickotel.Trace(idle)
	provider, recorder := newProvider()
	otel.SetTracerProvider(provider)
	job := kit.OwingJob(t, kit.NewManualSpace().Connect(t, "a"))
	for range 2 {
		_, _, err := job.RunOwed(t.Context(), work)
		kit.Check(t, err)
	}
	kit.Equal(t, len(recorder.Ended()), 3)
	kit.Equal(t, strings.Contains(attributes(recorder.Ended()[0]), `cause="catch_up"`), true)
	kit.Equal(t, len(recorder.Ended()[0].Links()), 0)
}

func TestAFailureIsTheSpansErrorAndIsStillReturned(t *testing.T) {
	failure := errors.New("declined \xff" + strings.Repeat("x", 1<<20))
	span, _, err := tryTraced(t, kit.NewSpace().Connect(t, "a"), func(context.Context, *ticklease.Tick) error { return failure })
	kit.Equal(t, errors.Is(err, failure), true)
	kit.Equal(t, span.Status().Code, codes.Error)
	description := span.Status().Description
	kit.Equal(t, strings.HasPrefix(description, "declined") && len(description) < 1<<13 && utf8.ValidString(description), true)
	kit.Equal(t, span.Events()[0].Name, "exception")
}

func panics(context.Context, *ticklease.Tick) error { panic("on purpose") }

func TestAPanicEndsTheSpanWithAnErrorAndKeepsItsPlace(t *testing.T) {
	span, run, _ := tryTraced(t, kit.NewSpace().Connect(t, "a"), panics)
	kit.Equal(t, span.Status().Code, codes.Error)
	if _, place, _ := strings.Cut(run.Error, "\n"); !strings.HasPrefix(place, "at ticklease/tickotel_test.panics") {
		t.Fatal(run.Error)
	}
}

func TestALostLeaseIsAnErrorThoughTheWorkReturnsNone(t *testing.T) {
	client := kit.NewSpace().Connect(t, "a")
	span, _, err := tryTraced(t, client, func(ctx context.Context, tick *ticklease.Tick) error {
		kit.Must(client.Revoke(ctx, tick.Key()))
		_ = tick.Renew(ctx)
		return nil
	})
	kit.Equal(t, errors.Is(err, ticklease.ErrLeaseLost), true)
	kit.Equal(t, span.Status().Code, codes.Error)
}

func TestAHandOverIsNoError(t *testing.T) {
	span, _, err := tryTraced(t, kit.NewSpace().Connect(t, "a"), func(_ context.Context, tick *ticklease.Tick) error { return tick.HandOver() })
	kit.Check(t, err)
	kit.Equal(t, span.Status().Code, codes.Unset)
}

func TestNilWorkIsStillRefused(t *testing.T) {
	_, err := kit.Must(kit.NewSpace().Connect(t, "a").Job("report", kit.Rarely)).TryRun(t.Context(), tickotel.Trace(nil))
	kit.Equal(t, errors.Is(err, ticklease.ErrInvalidArgument), true)
}
