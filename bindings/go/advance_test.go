package ticklease_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func TestAMonthWithAnOutageAndAClockChangeBillsEachDayOnceAndInOrder(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	space := kit.Space{URL: "memory://" + kit.Unique() + "?now=2027-03-01T00:00:00Z", Namespace: "billing"}
	clock, days := space.Connect(t, "test"), make(chan int, 100)
	runFor := func(length time.Duration) {
		for _, owner := range []string{"a", "b"} {
			job := kit.Must(space.Connect(t, owner).Job("billing", ticklease.Cron("0 3 * * *"),
				ticklease.WithTZ("Europe/Paris"), ticklease.WithCatchUp(7*day)))
			defer kit.Must(job.Start(t.Context(), func(_ context.Context, tick *ticklease.Tick) error {
				days <- tick.At().Day()
				return nil
			})).Stop(t.Context())
		}
		kit.Check(t, clock.Advance(t.Context(), length))
	}
	runFor(10 * day)
	kit.Check(t, clock.Advance(t.Context(), 3*day))
	kit.Equal(t, len(days), 10)
	runFor(18 * day)
	kit.Equal(t, len(days), 31)
	for want := range 31 {
		kit.Equal(t, <-days, want+1)
	}
}

func TestAdvanceReturnsOnceASchedulersTicksRetriesAndRequestsHaveRun(t *testing.T) {
	t.Parallel()
	client := kit.NewManualSpace().Connect(t, "a")
	scheduler := kit.Must(client.Scheduler(t.Context(), 2))
	var runs atomic.Int32
	for i := range 5 {
		job := kit.Must(client.Job(fmt.Sprint(i), ticklease.Every(time.Hour),
			ticklease.WithAttempts(2), ticklease.WithRetryDelay(10*time.Minute)))
		kit.Check(t, scheduler.Add(job, func(_ context.Context, tick *ticklease.Tick) error {
			runs.Add(1)
			if tick.Attempt() == 1 && tick.Cause() == ticklease.CauseSchedule {
				return errBroken
			}
			return nil
		}))
	}
	runsAfter := func(length time.Duration) int32 {
		kit.Check(t, client.Advance(t.Context(), length))
		return runs.Swap(0)
	}
	kit.Equal(t, runsAfter(59*time.Minute), 0)
	kit.Equal(t, runsAfter(time.Minute), 5)
	kit.Equal(t, runsAfter(9*time.Minute), 0)
	kit.Equal(t, runsAfter(time.Minute), 5)
	kit.Must(client.Trigger(t.Context(), "3"))
	kit.Equal(t, runsAfter(time.Second), 1)
	kit.Equal(t, runsAfter(3*time.Hour), 30)
}

func TestAdvanceExpiresALeaseThatNobodyRenewsAndKeepsOneThatIsRenewed(t *testing.T) {
	t.Parallel()
	client := kit.NewManualSpace().Connect(t, "a")
	renewed, left := acquire(t, client, "renewed"), acquire(t, client, "left", ticklease.WithAutoRenew(false))
	held, cancel := left.Context(t.Context())
	defer cancel()
	kit.Check(t, client.Advance(t.Context(), time.Hour))
	kit.Receive(t, held.Done())
	is(t, context.Cause(held), ticklease.ErrLeaseLost)
	kit.Equal(t, kit.Must(renewed.Release(t.Context())), true)
}

func TestAContextEndsAnAdvanceThatWaitsForWork(t *testing.T) {
	t.Parallel()
	client := kit.NewManualSpace().Connect(t, "a")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job := kit.Must(client.Job("j", ticklease.Every(time.Hour)))
	kit.Must(job.Start(t.Context(), func(_ context.Context, tick *ticklease.Tick) error {
		cancel()
		<-tick.Stopping()
		return nil
	}))
	is(t, client.Advance(ctx, 24*time.Hour), ticklease.ErrCancelled, context.Canceled)
	kit.Equal(t, kit.Must(job.Status(t.Context())).StoreTime.Sub(kit.Start), time.Hour)
}
