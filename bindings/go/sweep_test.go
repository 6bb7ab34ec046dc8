package ticklease_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

var binaryID = []byte{0, 0xff, 0}

func newLedger(t *testing.T, targets ...string) (*ticklease.Client, *ticklease.Ledger) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	ledger := kit.Must(client.Ledger("l"))
	for _, target := range targets {
		kit.Check(t, ledger.Put(t.Context(), target, binaryID))
	}
	return client, ledger
}

func TestProbesThatFailPanicOrSayNothingDeleteNothing(t *testing.T) {
	_, ledger := newLedger(t, "fails", "panics", "zero", "needs", "empty")
	reports := kit.Must(ledger.Sweep(t.Context(), func(_ context.Context, target string) (ticklease.Verdict, error) {
		switch target {
		case "fails":
			return ticklease.Gone(), errBroken
		case "panics":
			panic("on purpose")
		case "needs":
			return ticklease.Alive([]byte("other"), binaryID), nil
		case "empty":
			return ticklease.Alive(), nil
		}
		return ticklease.Verdict{}, nil
	}, ticklease.WithConcurrency(2)))
	want := map[string]string{
		"fails": "unknown 0 broken", "panics": "unknown 0 panic: on purpose", "zero": "unknown 0 ", "needs": "alive 0 ", "empty": "alive 1 ",
	}
	kit.Equal(t, len(reports), len(want))
	for _, report := range reports {
		kit.Equal(t, fmt.Sprintf("%s %d %s", report.Outcome, report.Deleted, report.Error), want[report.Target])
	}
}

func TestAProbeThatEndsItsGoroutineFailsAtOnceAndSaysSo(t *testing.T) {
	_, ledger := newLedger(t, "t")
	reports := kit.Must(ledger.Sweep(t.Context(), func(context.Context, string) (ticklease.Verdict, error) {
		runtime.Goexit()
		return ticklease.Gone(), nil
	}, ticklease.WithProbeTimeout(time.Hour)))
	kit.Equal(t, reports[0], ticklease.SweepReport{Target: "t", Outcome: ticklease.SweepUnknown, Error: "the probe ended its goroutine"})
}

func TestAProbeThatTimesOutIsCancelledWhileTheSweepGoesOn(t *testing.T) {
	_, ledger := newLedger(t, "x", "y")
	first, causes := make(chan struct{}, 1), make(chan error, 1)
	first <- struct{}{}
	reports := kit.Must(ledger.Sweep(t.Context(), func(ctx context.Context, _ string) (ticklease.Verdict, error) {
		select {
		case <-first:
			<-ctx.Done()
			causes <- context.Cause(ctx)
		default:
			if cause := <-causes; !errors.Is(cause, ticklease.ErrCancelled) {
				return ticklease.Unknown(), cause
			}
		}
		return ticklease.Gone(), nil
	}, ticklease.WithConcurrency(1), ticklease.WithProbeTimeout(3*time.Second)))
	kit.Equal(t, reports[0].Deleted+reports[1].Deleted, 1)
}

func TestASweepDoesNotWaitForAHungProbePastItsBudget(t *testing.T) {
	_, ledger := newLedger(t, "t")
	reports := kit.Must(ledger.Sweep(t.Context(), func(context.Context, string) (ticklease.Verdict, error) {
		<-t.Context().Done()
		return ticklease.Gone(), nil
	}, ticklease.WithBudget(2*time.Second)))
	kit.Equal(t, reports[0].Outcome, ticklease.SweepOutOfBudget)
}

func TestTheVerdictOfACancelledSweepChangesNothing(t *testing.T) {
	_, ledger := newLedger(t, "t")
	for range 20 {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := ledger.Sweep(ctx, func(context.Context, string) (ticklease.Verdict, error) {
			cancel()
			return ticklease.Unreachable(), nil
		})
		is(t, err, ticklease.ErrCancelled, context.Canceled)
	}
	kit.Equal(t, kit.Must(ledger.Get(t.Context(), "t", binaryID)) != nil, true)
	kit.Equal(t, kit.Must(ledger.Targets(t.Context()))[0].DownSince.IsZero(), true)
}

func TestASweepUnderALostLeaseDeletesNothing(t *testing.T) {
	client, ledger := newLedger(t, "t")
	lease := acquire(t, client, "sweeper")
	_, err := ledger.Sweep(t.Context(), func(context.Context, string) (ticklease.Verdict, error) {
		lose(client, lease)
		return ticklease.Gone(), nil
	}, ticklease.Under(lease))
	is(t, err, ticklease.ErrLeaseLost)
	kit.Equal(t, kit.Must(ledger.Get(t.Context(), "t", binaryID)) != nil, true)
}

func TestPinsAndMarksShowInTheLedger(t *testing.T) {
	_, ledger := newLedger(t)
	pin, _, err := ledger.Admit(t.Context(), "t", binaryID)
	kit.Check(t, err)
	record := kit.Must(ledger.Get(t.Context(), "t", binaryID))
	kit.Equal(t, pin.IsHeld() && record.Pins == 1 && !record.Written.IsZero(), true)
	kit.Equal(t, kit.Must(pin.Finish(ended())), true)
	kit.Equal(t, pin.IsHeld(), false)
	kit.Check(t, ledger.MarkDown(t.Context(), "t"))
	target := kit.Must(ledger.Targets(t.Context()))[0]
	kit.Equal(t, target.Name == "t" && !target.DownSince.IsZero(), true)
}
