package testtools

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"ticklease"
	kit "ticklease/internal/testkit"
)

// inBubble has a client of its own, which is closed in the bubble.
func inBubble(t *testing.T, body func(*testing.T, *ticklease.Client)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { body(t, kit.NewSpace().Connect(t, "a")) })
}

// useEverything ends all that it starts, and so needs no Close.
func useEverything(t *testing.T, client *ticklease.Client) {
	ctx, name := t.Context(), kit.Unique()
	held := kit.Must(client.Acquire(ctx, name))
	lost := held.Lost()
	next := kit.Go(func() *ticklease.Lease { return kit.Must(client.Acquire(ctx, name)) })
	synctest.Wait()
	time.Sleep(10 * time.Millisecond)
	kit.Equal(t, kit.Must(held.Release(ctx)), true)
	<-lost
	kit.Equal(t, kit.Must((<-next).Release(ctx)), true)

	ran := false
	kit.Must(kit.Must(client.Job(name, kit.Rarely)).TryRun(ctx, func(context.Context, *ticklease.Tick) error {
		time.Sleep(time.Hour)
		ran = true
		return nil
	}))
	kit.Equal(t, ran, true)

	ticks := make(chan struct{}, 1000)
	running := kit.Must(kit.Must(client.Job(name+"-loop", ticklease.Every(100*time.Millisecond))).Start(ctx,
		func(context.Context, *ticklease.Tick) error {
			ticks <- struct{}{}
			return nil
		}))
	<-ticks
	synctest.Wait()
	<-ticks
	kit.Check(t, running.Stop(ctx))
}

func TestTwoBubblesInTurnEachConnectWorkAndCloseAndLeaveNoGoroutine(t *testing.T) {
	for range 2 {
		synctest.Test(t, func(t *testing.T) { useEverything(t, kit.NewSpace().Connect(t, "a")) })
		goleak.VerifyNone(t)
	}
}

func TestAClientOutsideWorksWhileBubblesUseItAndTheirOwn(t *testing.T) {
	t.Parallel()
	outside := kit.NewSpace().Connect(t, "outside")
	var runs atomic.Int32
	kit.Must(kit.Must(outside.Job("j", ticklease.Every(100*time.Millisecond))).Start(t.Context(), func(context.Context, *ticklease.Tick) error {
		runs.Add(1)
		return nil
	}))
	for _, name := range []string{"first", "second"} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, own *ticklease.Client) {
				useEverything(t, own)
				useEverything(t, outside)
			})
			before := runs.Load()
			kit.Eventually(t, "the loop outside runs again", func() bool { return runs.Load() > before })
		})
	}
}

func TestAClientThatConnectedInABubbleWorksAfterIt(t *testing.T) {
	var client *ticklease.Client
	synctest.Test(t, func(t *testing.T) { client = kit.Must(ticklease.Connect(t.Context(), "memory://")) })
	startEverything(t, client)
	kit.Check(t, client.Close(t.Context()))
	goleak.VerifyNone(t)
}

func TestClosingInABubbleEndsAllThatWasLeftUnderWay(t *testing.T) {
	inBubble(t, startEverything)
}

func TestABubbleMayReturnRightAfterEndingWhatItStarted(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "outside")
	for name, body := range map[string]func(*testing.T, string){
		"a watched lease is released": func(t *testing.T, name string) {
			lease := kit.Must(client.Acquire(t.Context(), name))
			lease.Lost()
			lease.Stopping()
			synctest.Wait()
			kit.Must(lease.Release(t.Context()))
		},
		"the test's context ends a wait and a lease's context": func(t *testing.T, name string) {
			kit.Must(client.Acquire(t.Context(), name)).Context(t.Context())
			go client.Acquire(t.Context(), name)
			synctest.Wait()
		},
		"the test's context ends a loop and its work": func(t *testing.T, name string) {
			began := make(chan struct{})
			job := kit.Must(client.Job(name, kit.Rarely, ticklease.WithRunOnStart(true)))
			kit.Must(job.Start(t.Context(), func(_ context.Context, tick *ticklease.Tick) error {
				close(began)
				<-tick.Stopping()
				return nil
			}))
			<-began
			synctest.Wait()
		},
		"the test's context ends a sweep and its probe": func(t *testing.T, name string) {
			ledger, began := kit.Must(client.Ledger(kit.Unique())), make(chan struct{})
			kit.Check(t, ledger.Put(t.Context(), "t", []byte("id")))
			go ledger.Sweep(t.Context(), func(ctx context.Context, _ string) (ticklease.Verdict, error) {
				close(began)
				<-ctx.Done()
				return ticklease.Unknown(), nil
			})
			<-began
			synctest.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { body(t, name) }) })
	}
}

func TestABubblesClockEndsAWaitByItsContext(t *testing.T) {
	inBubble(t, func(t *testing.T, client *ticklease.Client) {
		defer kit.Must(client.Acquire(t.Context(), "k")).Release(t.Context())
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, err := client.Acquire(ctx, "k")
		kit.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		kit.Equal(t, time.Since(began), 100*time.Millisecond)
	})
}

func TestABubblesClockExpiresNoLeaseAndBringsNoTick(t *testing.T) {
	inBubble(t, func(t *testing.T, client *ticklease.Client) {
		lease := kit.Must(client.Acquire(t.Context(), "k", ticklease.WithTTL(time.Hour), ticklease.WithAutoRenew(false)))
		job := kit.Must(client.Job("j", kit.Rarely))
		kit.Must(job.TryRun(t.Context(), idle))
		time.Sleep(4000 * 24 * time.Hour)
		kit.Check(t, lease.EnsureHeld())
		kit.Equal(t, kit.Must(job.TryRun(t.Context(), idle)).Reason, ticklease.SkipAlreadyRan)
	})
}

func TestBesideALoopABubblesClockKeepsTheRealPaceAndThenRunsAhead(t *testing.T) {
	inBubble(t, func(t *testing.T, client *ticklease.Client) {
		kit.Must(kit.Must(client.Job("j", ticklease.Every(100*time.Millisecond))).Start(t.Context(), idle))
		job := kit.Must(client.Job("clock", kit.Rarely))
		realTime := func() time.Time { return kit.Must(job.Status(t.Context())).StoreTime }
		began := realTime()
		time.Sleep(time.Second)
		if passed := realTime().Sub(began); passed < 900*time.Millisecond {
			t.Fatalf("a second of the bubble's took %v", passed)
		}
		began = realTime()
		time.Sleep(24 * time.Hour)
		kit.Equal(t, realTime().Sub(began) < time.Hour, true)
	})
}

func TestCloseAndRemoveInABubbleLetWorkSleepToItsEnd(t *testing.T) {
	inBubble(t, func(t *testing.T, client *ticklease.Client) {
		scheduler := kit.Must(client.Scheduler(t.Context(), 2))
		began, ended := make(chan struct{}), make(chan string, 2)
		for _, name := range []string{"removed", "closed"} {
			job := kit.Must(client.Job(name, kit.Rarely, ticklease.WithRunOnStart(true), ticklease.WithGrace(time.Hour)))
			kit.Check(t, scheduler.Add(job, func(_ context.Context, tick *ticklease.Tick) error {
				began <- struct{}{}
				<-tick.Stopping()
				time.Sleep(50 * time.Millisecond)
				ended <- name
				return nil
			}))
			<-began
		}
		kit.Equal(t, kit.Must(scheduler.Remove(t.Context(), "removed")), true)
		kit.Equal(t, len(ended), 1)
		kit.Check(t, client.Close(t.Context()))
		kit.Equal(t, len(ended), 2)
	})
}

func TestALossCancelsWorkInABubble(t *testing.T) {
	inBubble(t, func(t *testing.T, client *ticklease.Client) {
		_, err := kit.Must(client.Job("j", kit.Rarely)).TryRun(t.Context(), func(ctx context.Context, tick *ticklease.Tick) error {
			kit.Must(client.Revoke(ctx, "j"))
			_ = tick.Renew(ctx)
			kit.Receive(t, ctx.Done())
			return ctx.Err()
		})
		kit.Equal(t, errors.Is(err, ticklease.ErrLeaseLost), true)
	})
}

func TestAdvanceInABubbleRunsLoopsWhoseWorkSleepsAndLeavesNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := kit.NewManualSpace().Connect(t, "a")
		var runs atomic.Int32
		work := func(context.Context, *ticklease.Tick) error {
			time.Sleep(10 * time.Millisecond)
			runs.Add(1)
			return nil
		}
		kit.Must(kit.Must(client.Job("loop", ticklease.Every(time.Hour))).Start(t.Context(), work))
		scheduled := kit.Must(client.Job("scheduled", ticklease.Every(time.Hour)))
		kit.Check(t, kit.Must(client.Scheduler(t.Context(), 1)).Add(scheduled, work))
		kit.Check(t, client.Advance(t.Context(), 5*time.Hour))
		kit.Equal(t, runs.Load(), 10)
	})
	goleak.VerifyNone(t)
}

func TestRunOwedInABubbleLetsEachRunSleep(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		job := kit.OwingJob(t, kit.NewManualSpace().Connect(t, "a"))
		began := time.Now()
		runs, _, err := job.RunOwed(t.Context(), func(context.Context, *ticklease.Tick) error {
			time.Sleep(time.Hour)
			return nil
		})
		kit.Check(t, err)
		kit.Equal(t, runs, 3)
		kit.Equal(t, time.Since(began), 3*time.Hour)
	})
}
