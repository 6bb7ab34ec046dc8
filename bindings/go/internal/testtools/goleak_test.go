// Package testtools tests the package under goleak and testing/synctest. It is a module of its own
// so that the package needs neither goleak, nor SQL drivers, nor Go 1.25.
package testtools

import (
	"context"
	"errors"
	"testing"

	"go.uber.org/goleak"

	"ticklease"
	kit "ticklease/internal/testkit"
	"ticklease/tickgocron"
)

func idle(context.Context, *ticklease.Tick) error { return nil }

func gone(context.Context, string) (ticklease.Verdict, error) { return ticklease.Gone(), nil }

// startEverything leaves under way each thing that has a goroutine or a wait.
func startEverything(t *testing.T, client *ticklease.Client) {
	ctx := context.Background()
	lease := kit.Must(client.Acquire(ctx, "k"))
	lease.Lost()
	lease.Stopping()
	lease.Context(ctx)
	go client.Acquire(ctx, "k")
	go kit.Must(client.Job("waited for", kit.Rarely)).WaitTick(ctx)

	began := make(chan struct{}, 2)
	untilStopped := func(_ context.Context, tick *ticklease.Tick) error {
		began <- struct{}{}
		<-tick.Stopping()
		return nil
	}
	kit.Must(kit.Must(client.Job("loop", kit.Rarely, ticklease.WithRunOnStart(true))).Start(ctx, untilStopped))
	scheduled := kit.Must(client.Job("scheduled", kit.Rarely, ticklease.WithRunOnStart(true)))
	kit.Check(t, kit.Must(client.Scheduler(ctx, 1)).Add(scheduled, untilStopped))
	kit.Must(tickgocron.NewElector(ctx, kit.Must(client.Election("e"))))
	<-began
	<-began

	kit.Must(kit.Must(client.Job("once", kit.Rarely)).TryRun(ctx, idle))
	requested := kit.Must(client.Job("requested", ticklease.Cron("-")))
	kit.Must(requested.Trigger(ctx))
	runs, _, err := requested.RunOwed(ctx, idle)
	kit.Check(t, err)
	kit.Equal(t, runs, 1)
	ledger := kit.Must(client.Ledger("l"))
	kit.Check(t, ledger.Put(ctx, "t", []byte("id")))
	kit.Equal(t, kit.Must(ledger.Sweep(ctx, gone))[0].Deleted, 1)
}

func TestAfterTheLastCloseNoGoroutineIsLeftAndAConnectWorksAgain(t *testing.T) {
	for range 3 {
		client := kit.NewSpace().Connect(t, "a")
		startEverything(t, client)
		kit.Check(t, client.Close(t.Context()))
		goleak.VerifyNone(t)
	}
}

func TestClosingOneClientTwiceLeavesAnotherItsWaits(t *testing.T) {
	space := kit.NewSpace()
	first, second := space.Connect(t, "a"), space.Connect(t, "b")
	held := kit.Must(first.Acquire(t.Context(), "k"))
	lost := kit.Must(second.Acquire(t.Context(), "other")).Lost()
	kit.Check(t, errors.Join(first.Close(t.Context()), first.Close(t.Context())))
	kit.Equal(t, held.IsHeld(), false)
	kit.Check(t, second.Close(t.Context()))
	kit.Receive(t, lost)
	goleak.VerifyNone(t)
}

func TestAFailedConnectLeavesNoGoroutine(t *testing.T) {
	_, err := ticklease.Connect(t.Context(), "nothing://")
	kit.Equal(t, errors.Is(err, ticklease.ErrInvalidArgument), true)
	goleak.VerifyNone(t)
}

func TestWaitsAfterTheLastCloseEndAndLeaveNoGoroutine(t *testing.T) {
	client := kit.NewSpace().Connect(t, "a")
	lease, job := kit.Must(client.Acquire(t.Context(), "k")), kit.Must(client.Job("j", kit.Rarely))
	kit.Check(t, client.Close(t.Context()))
	kit.Receive(t, lease.Lost())
	_, err := job.WaitTick(t.Context())
	kit.Equal(t, errors.Is(err, ticklease.ErrClosed), true)
	goleak.VerifyNone(t)
}

func TestClientsThatComeAndGoAtOnceEachHaveTheirWaitsEnded(t *testing.T) {
	var results []<-chan bool
	for range 4 {
		results = append(results, kit.Go(func() bool {
			for range 10 {
				client := kit.NewSpace().Connect(t, "a")
				lost := kit.Must(client.Acquire(t.Context(), "k")).Lost()
				if client.Close(t.Context()) != nil {
					return false
				}
				<-lost
			}
			return true
		}))
	}
	for _, result := range results {
		kit.Equal(t, kit.Receive(t, result), true)
	}
	goleak.VerifyNone(t)
}
