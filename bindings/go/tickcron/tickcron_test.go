package tickcron_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"ticklease"
	kit "ticklease/internal/testkit"
	"ticklease/tickcron"
)

const everySecond = "* * * * * *"

func schedule(t *testing.T, entry cron.Job) {
	scheduler := cron.New(cron.WithSeconds(), cron.WithChain(cron.Recover(cron.DiscardLogger)))
	kit.Must(scheduler.AddJob(everySecond, entry))
	scheduler.Start()
	t.Cleanup(func() { <-scheduler.Stop().Done() })
}

func TestThreeSchedulersWithTheWrapperRunEachTickOnce(t *testing.T) {
	t.Parallel()
	space := kit.NewSpace()
	ticks := make(chan time.Time, 1000)
	for _, owner := range []string{"a", "b", "c"} {
		job := kit.Must(space.Connect(t, owner).Job("report", ticklease.Cron(everySecond)))
		schedule(t, cron.NewChain(tickcron.Wrapper(job)).Then(cron.FuncJob(func() {
			if status, err := job.Status(t.Context()); err == nil {
				if status.Holder == nil || status.Holder.Owner != owner {
					t.Errorf("%s ran without the lease: %+v", owner, status)
				}
				ticks <- status.LastRun.Tick
			}
		})))
	}
	var last time.Time
	for range 4 {
		tick := kit.Receive(t, ticks)
		if !tick.After(last) {
			t.Fatalf("%v ran after %v", tick, last)
		}
		last = tick
	}
}

func TestAnEntryThatIsRunAtTheStartOfThreeReplicasRunsOnce(t *testing.T) {
	t.Parallel()
	space, runs := kit.NewSpace(), 0
	for _, owner := range []string{"a", "b", "c"} {
		job := kit.Must(space.Connect(t, owner).Job("report", kit.Rarely))
		tickcron.Wrapper(job)(cron.FuncJob(func() { runs++ })).Run()
	}
	kit.Equal(t, runs, 1)
}

func TestAHugeErrorIsCutInTheLog(t *testing.T) {
	var log kit.Output
	ticklease.SetLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError})))
	defer ticklease.SetLogger(nil)
	tickcron.Job(kit.Must(kit.NewSpace().Connect(t, "a").Job("report", kit.Rarely)), func(context.Context, *ticklease.Tick) error {
		return errors.New(strings.Repeat("e", 1<<20))
	}).Run()
	kit.Equal(t, len(log.String()) < 10_000 && log.HasLine("did not succeed", "eee", "1048576 bytes"), true)
}

func TestAPanicUnderTheWrapperIsRecordedAndReachesCron(t *testing.T) {
	t.Parallel()
	job := kit.Must(kit.NewSpace().Connect(t, "a").Job("report", kit.Rarely))
	var reached atomic.Bool
	wrapped := tickcron.Wrapper(job)(cron.FuncJob(func() { panic("broken") }))
	schedule(t, cron.FuncJob(func() {
		defer func() { reached.CompareAndSwap(false, recover() == "broken") }()
		wrapped.Run()
	}))
	kit.Eventually(t, "the panic comes up", reached.Load)
	kit.Equal(t, kit.Must(job.Status(t.Context())).LastRun.Outcome, ticklease.OutcomeFailure)
}

func TestTheWorkOfAnEntryIsCancelledOnLoss(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	causes := make(chan error, 1)
	schedule(t, tickcron.Job(kit.Must(client.Job("report", kit.Rarely)), func(ctx context.Context, tick *ticklease.Tick) error {
		kit.Must(client.Revoke(ctx, "report"))
		_ = tick.Renew(ctx)
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return nil
	}))
	kit.Equal(t, errors.Is(kit.Receive(t, causes), ticklease.ErrLeaseLost), true)
}

func TestOneFiringRunsAllThatIsOwedOrRequested(t *testing.T) {
	t.Parallel()
	job, causes := kit.OwingJob(t, kit.NewManualSpace().Connect(t, "a")), map[ticklease.Cause]int{}
	kit.Must(job.Trigger(t.Context()))
	entry := tickcron.Job(job, func(_ context.Context, tick *ticklease.Tick) error {
		causes[tick.Cause()]++
		return nil
	})
	for range 2 {
		entry.Run()
		kit.Equal(t, fmt.Sprint(causes), "map[catch_up:2 schedule:1 trigger:1]")
	}
}

func TestWithoutCatchUpAFiringRunsOnlyTheCurrentTickEvenIfTheNextComesMeanwhile(t *testing.T) {
	t.Parallel()
	client, runs := kit.NewManualSpace().Connect(t, "a"), 0
	job := kit.Must(client.Job("report", ticklease.Every(time.Minute)))
	entry := tickcron.Wrapper(job)(cron.FuncJob(func() {
		if runs++; runs < 5 {
			kit.Check(t, client.Advance(t.Context(), 3*time.Minute))
		}
	}))
	entry.Run()
	kit.Equal(t, runs, 1)
	entry.Run()
	kit.Equal(t, runs, 2)
}
