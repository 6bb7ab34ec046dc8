package ticklease_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func newJob(t *testing.T, options ...ticklease.Option) (*ticklease.Client, *ticklease.Job) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	return client, kit.Must(client.Job("j", kit.Rarely, append(options, ticklease.WithRunOnStart(true))...))
}

func TestTryRunCancelsTheWorkOnLossAndSaysSo(t *testing.T) {
	client, job := newJob(t)
	_, err := job.TryRun(t.Context(), func(ctx context.Context, tick *ticklease.Tick) error {
		lose(client, tick.Lease)
		kit.Receive(t, ctx.Done())
		is(t, context.Cause(ctx), ticklease.ErrLeaseLost)
		return ctx.Err()
	})
	is(t, err, ticklease.ErrLeaseLost)
	kit.Equal(t, errors.Is(err, context.Canceled), false)
}

func TestTryRunKeepsTheWorksOwnErrorBesideALoss(t *testing.T) {
	client, job := newJob(t)
	_, err := job.TryRun(t.Context(), func(ctx context.Context, tick *ticklease.Tick) error {
		lose(client, tick.Lease)
		kit.Receive(t, ctx.Done())
		return errBroken
	})
	is(t, err, ticklease.ErrLeaseLost, errBroken)
}

func TestCancelledWorkKeepsItsLeaseUntilItReturns(t *testing.T) {
	client, job := newJob(t)
	caller, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := job.TryRun(caller, func(ctx context.Context, tick *ticklease.Tick) error {
		cancel()
		kit.Receive(t, ctx.Done())
		kit.Check(t, tick.Renew(t.Context()))
		return ctx.Err()
	})
	kit.Equal(t, err, context.Canceled)
	kit.Equal(t, lastRun(t, job).Error, "context canceled")
	kit.Equal(t, len(kit.Must(client.Holders(t.Context(), ""))), 0)
}

func TestACancelledTryRunEitherRunsTheTickOrLeavesIt(t *testing.T) {
	client, _ := newJob(t)
	for i := range 40 {
		job, runs := kit.Must(client.Job(fmt.Sprint(i), kit.Rarely)), 0
		count := func(context.Context, *ticklease.Tick) error {
			runs++
			return nil
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i*i)*2*time.Microsecond)
		_, _ = job.TryRun(ctx, count)
		cancel()
		kit.Eventually(t, "the tick has run", func() bool {
			kit.Must(job.TryRun(t.Context(), count))
			return runs > 0
		})
		kit.Equal(t, runs, 1)
	}
}

func TestAPanicInTryRunIsRecordedAndGoesOnUp(t *testing.T) {
	_, job := newJob(t)
	kit.Equal(t, panicOf(func() {
		_, _ = job.TryRun(t.Context(), func(context.Context, *ticklease.Tick) error { panic("broken") })
	}), "broken")
	kit.Equal(t, lastRun(t, job).Outcome, ticklease.OutcomeFailure)
	kit.Equal(t, lastRun(t, job).OutcomeName, "failure")
}

func TestAFailureIsRecordedWhateverItsTextHolds(t *testing.T) {
	_, job := newJob(t)
	failure := errors.New("a\x00b\xff")
	kit.Equal(t, second(job.TryRun(t.Context(), func(context.Context, *ticklease.Tick) error { return failure })), failure)
	kit.Equal(t, lastRun(t, job).Error, "a\\0b\uFFFD")
}

func TestAFireTimeNamesItsTick(t *testing.T) {
	client, job := newJob(t)
	is(t, third(job.TryTickAt(t.Context(), time.Now().AddDate(20, 0, 0))), ticklease.ErrClockSkew)
	kit.Equal(t, kit.Must(job.TryRunAt(t.Context(), time.Now().AddDate(-20, 0, 0), idle)).Reason, ticklease.SkipNotDue)
	var at time.Time
	kit.Must(job.TryRunAt(t.Context(), time.Now(), func(_ context.Context, tick *ticklease.Tick) error {
		at = tick.At()
		return nil
	}))
	status := kit.Must(client.JobStatus(t.Context(), job.Name()))
	kit.Equal(t, status.LastSuccess.Tick.Equal(at) && status.State == ticklease.StateIdle, true)
	kit.Equal(t, kit.Must(job.TryRun(t.Context(), idle)).NextAt.Equal(at.AddDate(0, 0, 3000)), true)
}

func TestATickIsWaitedForThenForcedAndItsJobDeleted(t *testing.T) {
	client, job := newJob(t)
	kit.Equal(t, kit.Must(kit.Must(job.WaitTick(t.Context())).Finish(t.Context(), nil)), true)
	tick, _, err := job.ForceTick(t.Context())
	kit.Check(t, err)
	kit.Must(tick.Finish(t.Context(), errBroken))
	run := lastRun(t, job)
	kit.Equal(t, fmt.Sprintln(run.Forced, run.Attempt, run.Error), "true 2 broken\n")
	tick, _, err = job.ForceTick(t.Context())
	kit.Check(t, err)
	kit.Must(tick.Abandon(t.Context()))
	kit.Equal(t, lastRun(t, job).Outcome, ticklease.OutcomeAbandoned)
	kit.Check(t, client.DeleteJob(t.Context(), "j"))
	kit.Equal(t, kit.Must(client.JobStatus(t.Context(), "j")), nil)
}

func TestALoopGoesOnAfterAFailureAPanicAndAGoexit(t *testing.T) {
	client, _ := newJob(t)
	job := kit.Must(client.Job("often", ticklease.Every(100*time.Millisecond)))
	var runs atomic.Int32
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	kit.Check(t, kit.Receive(t, kit.Go(func() error {
		return job.Run(ctx, func(context.Context, *ticklease.Tick) error {
			switch runs.Add(1) {
			case 1:
				return errBroken
			case 2:
				panic("on purpose")
			case 3:
				runtime.Goexit()
			}
			cancel()
			return nil
		})
	})))
	kit.Equal(t, kit.Must(client.Metrics(t.Context())).Failures, 3)
}

func TestALoopsWorkHasItsGraceAndTheValuesOfTheContext(t *testing.T) {
	type key struct{}
	_, job := newJob(t, ticklease.WithGrace(time.Hour))
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "value"))
	defer cancel()
	kit.Check(t, job.Run(ctx, func(ctx context.Context, tick *ticklease.Tick) error {
		cancel()
		<-tick.Stopping()
		if !tick.IsStopping() || ctx.Value(key{}) != "value" {
			return errBroken
		}
		return tick.SaveCheckpoint(ctx, []byte("wound up"))
	}))
	kit.Equal(t, lastRun(t, job).Outcome, ticklease.OutcomeSuccess)
}

func TestAStopCancelsTheWorkAfterTheGraceAndThenReleases(t *testing.T) {
	client, job := newJob(t, ticklease.WithGrace(3*time.Second))
	events := make(chan error, 3)
	running := kit.Must(job.Start(t.Context(), func(ctx context.Context, tick *ticklease.Tick) error {
		events <- nil
		<-ctx.Done()
		events <- context.Cause(ctx)
		events <- tick.EnsureHeld()
		return nil
	}))
	kit.Receive(t, events)
	kit.Check(t, running.Stop(ended()))
	kit.Equal(t, len(events), 2)
	is(t, <-events, ticklease.ErrCancelled)
	kit.Check(t, <-events)
	kit.Equal(t, len(kit.Must(client.Holders(t.Context(), ""))), 0)
	kit.Check(t, running.Stop(t.Context()))
}

func TestWorkThatIgnoresAStopMakesItTimeOutAndKeepsTheKey(t *testing.T) {
	client, job := newJob(t, ticklease.WithGrace(time.Second), ticklease.WithTTL(time.Hour))
	started := make(chan struct{})
	running := kit.Must(job.Start(t.Context(), func(context.Context, *ticklease.Tick) error {
		close(started)
		<-t.Context().Done()
		return nil
	}))
	kit.Receive(t, started)
	is(t, running.Stop(t.Context()), ticklease.ErrTimeout)
	kit.Equal(t, len(kit.Must(client.Holders(t.Context(), ""))), 1)
}

func TestAClosedClientStartsNoWork(t *testing.T) {
	client, job := newJob(t)
	kit.Check(t, client.Close(t.Context()))
	is(t, second(job.TryRun(t.Context(), idle)), ticklease.ErrClosed)
	is(t, job.Run(t.Context(), idle), ticklease.ErrClosed)
	is(t, second(client.Scheduler(t.Context(), 1)), ticklease.ErrClosed)
}

func TestManyGoroutinesThatTryOneTickRunItOnce(t *testing.T) {
	_, job := newJob(t)
	var runs atomic.Int32
	var results []<-chan error
	for range 100 {
		results = append(results, kit.Go(func() error {
			return second(job.TryRun(t.Context(), func(context.Context, *ticklease.Tick) error {
				runs.Add(1)
				return nil
			}))
		}))
	}
	for _, result := range results {
		kit.Check(t, kit.Receive(t, result))
	}
	kit.Equal(t, runs.Load(), 1)
}

func TestASchedulerGivesEachJobItsOwnWork(t *testing.T) {
	client, _ := newJob(t)
	scheduler := kit.Must(client.Scheduler(t.Context(), 2))
	runs := make(chan string, 10)
	add := func(name, says string) error {
		job := kit.Must(client.Job(name, kit.Rarely, ticklease.WithRunOnStart(true)))
		return scheduler.Add(job, func(_ context.Context, tick *ticklease.Tick) error {
			runs <- tick.Key() + says
			return nil
		})
	}
	for _, name := range []string{"x", "y", "z"} {
		kit.Check(t, add(name, name))
		is(t, add(name, "again"), ticklease.ErrInvalidArgument)
		kit.Equal(t, kit.Receive(t, runs), name+name)
	}
	kit.Equal(t, kit.Must(scheduler.Remove(t.Context(), "y")), true)
	kit.Equal(t, kit.Must(scheduler.Remove(t.Context(), "y")), false)
	kit.Equal(t, strings.Join(kit.Must(scheduler.Names(t.Context())), ""), "xz")
	kit.Equal(t, strings.Join(kit.Must(scheduler.NamesPage(t.Context(), "x", 1)).Items, ""), "z")
	kit.Check(t, client.Forget(t.Context(), "y"))
	kit.Check(t, add("y", " anew"))
	kit.Equal(t, kit.Receive(t, runs), "y anew")

	kit.Check(t, scheduler.Stop(t.Context()))
	kit.Check(t, scheduler.Wait())
	is(t, add("late", ""), ticklease.ErrClosed)
	is(t, second(scheduler.Names(t.Context())), ticklease.ErrClosed)
}

func TestASchedulerLetsGoOfTheWorkOfAJobThatWasRemovedOrRefused(t *testing.T) {
	client, job := newJob(t)
	scheduler := kit.Must(client.Scheduler(t.Context(), 1))
	add := func() (weak.Pointer[kit.Output], error) {
		output := new(kit.Output)
		return weak.Make(output), scheduler.Add(job, func(context.Context, *ticklease.Tick) error {
			return second(output.Write([]byte("ran")))
		})
	}
	expectCollected := func(output weak.Pointer[kit.Output]) {
		kit.Eventually(t, "the work is collected", func() bool {
			runtime.GC()
			return output.Value() == nil
		})
	}
	added := kit.Must(add())
	refused, err := add()
	is(t, err, ticklease.ErrInvalidArgument)
	expectCollected(refused)
	kit.Equal(t, added.Value() != nil, true)
	kit.Equal(t, kit.Must(scheduler.Remove(t.Context(), job.Name())), true)
	expectCollected(added)
	kit.Check(t, scheduler.Stop(t.Context()))
}

func TestALeaderWhoseWorkReturnedKeepsTheLeadThroughCollections(t *testing.T) {
	client, _ := newJob(t)
	election := kit.Must(client.Election("e", ticklease.WithTTL(6*time.Second)))
	var terms atomic.Int32
	kit.Must(election.Start(t.Context(), func(context.Context, *ticklease.Lease) error {
		terms.Add(1)
		return nil
	}))
	kit.Eventually(t, "it is elected", func() bool { return terms.Load() > 0 })
	first := kit.Must(client.Holders(t.Context(), "e"))[0]
	kit.Eventually(t, "the lead is renewed", func() bool {
		runtime.GC()
		time.Sleep(100 * time.Millisecond)
		kit.Equal(t, election.IsLeader(), true)
		return kit.Must(client.Holders(t.Context(), "e"))[0].Until.Sub(first.Until) > time.Second
	})
	kit.Equal(t, terms.Load(), 1)
}

func TestALeaderIsCancelledOnLossAndStandsAgain(t *testing.T) {
	client, _ := newJob(t)
	causes := make(chan error, 10)
	ctx, cancel := context.WithCancel(t.Context())
	result := kit.Go(func() error {
		return kit.Must(client.Election("e", ticklease.WithTTL(5*time.Second))).Run(ctx, func(ctx context.Context, lease *ticklease.Lease) error {
			lose(client, lease)
			<-ctx.Done()
			causes <- context.Cause(ctx)
			return nil
		})
	})
	is(t, kit.Receive(t, causes), ticklease.ErrLeaseLost)
	is(t, kit.Receive(t, causes), ticklease.ErrLeaseLost)
	cancel()
	kit.Check(t, kit.Receive(t, result))
}
