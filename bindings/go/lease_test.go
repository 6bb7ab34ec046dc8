package ticklease_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func TestALeasesContextIsCancelledOnLossWithTheCause(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	lease := acquire(t, client, "k")
	ctx, cancel := lease.Context(t.Context())
	defer cancel()
	kit.Equal(t, ctx.Err() != nil || isClosed(lease.Lost()) || lease.IsStopping(), false)

	lose(client, lease)
	kit.Receive(t, ctx.Done())
	kit.Receive(t, lease.Lost())
	var failure *ticklease.Error
	if !errors.As(context.Cause(ctx), &failure) || failure.Kind != ticklease.ErrLeaseLost || !strings.Contains(failure.Message, "revoked") {
		t.Fatalf("the cause is %v", context.Cause(ctx))
	}
	late, cancel := lease.Context(t.Context())
	defer cancel()
	is(t, context.Cause(late), ticklease.ErrLeaseLost)
}

func TestCancellingALeasesContextKeepsTheLease(t *testing.T) {
	t.Parallel()
	lease := acquire(t, kit.NewSpace().Connect(t, "a"), "k")
	ctx, cancel := lease.Context(t.Context())
	cancel()
	kit.Equal(t, context.Cause(ctx), context.Canceled)
	kit.Check(t, lease.Renew(t.Context()))
}

func TestACancelledWaitGivesTheContextsErrorAndNoLaterGrant(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	lease := acquire(t, client, "k")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 200*time.Millisecond, errBroken)
	defer cancel()
	is(t, second(client.Acquire(ctx, "k")), ticklease.ErrCancelled, context.DeadlineExceeded, errBroken)
	kit.Must(lease.Release(t.Context()))
	kit.Must(client.Acquire(t.Context(), "k", ticklease.WithWait(20*time.Second)))
}

func TestAContextEndsACallToASilentStore(t *testing.T) {
	t.Parallel()
	silent := kit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := kit.Go(func() error {
		return second(ticklease.Connect(ctx, "redis://"+silent.Addr().String(), ticklease.WithTimeout(time.Hour)))
	})
	defer kit.Must(silent.Accept()).Close()
	cancel()
	is(t, kit.Receive(t, result), ticklease.ErrCancelled, context.Canceled)
}

func TestAnEndedContextStartsNothingButStillReleasesAndCloses(t *testing.T) {
	t.Parallel()
	space := kit.NewSpace()
	client, other := space.Connect(t, "a"), space.Connect(t, "b")
	job := kit.Must(client.Job("j", kit.Rarely))
	is(t, third(client.TryAcquire(ended(), "k")), context.Canceled)
	is(t, second(client.Acquire(ended(), "k")), context.Canceled)
	is(t, second(job.TryRun(ended(), idle)), context.Canceled)
	kit.Equal(t, kit.Must(client.Metrics(t.Context())), ticklease.Metrics{StoreLatency: kit.Must(client.Metrics(t.Context())).StoreLatency})

	kit.Equal(t, kit.Must(acquire(t, client, "k").Release(ended())), true)
	kept := acquire(t, client, "kept")
	kit.Check(t, client.Close(ended()))
	kit.Equal(t, len(kit.Must(other.Holders(t.Context(), ""))), 0)
	is(t, kept.EnsureHeld(), ticklease.ErrLeaseLost)
}

func TestClosingEndsAWait(t *testing.T) {
	t.Parallel()
	space := kit.NewSpace()
	defer runtime.KeepAlive(acquire(t, space.Connect(t, "a"), "k"))
	client := space.Connect(t, "b")
	result := kit.Go(func() error { return second(client.Acquire(context.Background(), "k")) })
	kit.Check(t, client.Close(t.Context()))
	is(t, kit.Receive(t, result), ticklease.ErrClosed)
}

func TestGoroutinesThatShareAKeyNeverOverlap(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	var inside atomic.Int32
	var fence atomic.Uint64
	var all sync.WaitGroup
	for range 8 {
		all.Add(1)
		go func() {
			defer all.Done()
			for range 5 {
				lease := kit.Must(client.Acquire(t.Context(), "k"))
				if inside.Add(1) != 1 || fence.Swap(lease.Fence()) >= lease.Fence() {
					t.Error("two holders overlapped, or the fence did not grow")
				}
				runtime.GC()
				inside.Add(-1)
				kit.Must(lease.Release(t.Context()))
			}
		}()
	}
	all.Wait()
}

func TestALeaseMatchesWhatTheStoreShowsAlsoAfterItsRelease(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	lease := acquire(t, client, "k", ticklease.WithTTL(time.Hour), ticklease.WithLabel("first"), ticklease.Option{})
	kit.Equal(t, lease.Remaining() > 30*time.Minute, true)
	kit.Check(t, lease.RenewFor(t.Context(), 10*time.Minute))
	kit.Equal(t, lease.Remaining() <= 10*time.Minute, true)
	_, skip, _ := client.TryAcquire(t.Context(), "k")
	kit.Must(lease.Release(t.Context()))

	holder := *skip.Holder
	kit.Equal(t, holder, ticklease.Holder{
		Key: lease.Key(), LeaseID: lease.ID(), Owner: "a", Label: "first", Fence: lease.Fence(), Since: holder.Since, Until: holder.Until,
	})
	kit.Equal(t, holder.Until.After(holder.Since) && strings.Contains(skip.String(), "first") && skip.NextAt.IsZero(), true)
}

func TestALeaseLeftToExpireKeepsItsKey(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	lease := acquire(t, client, "k", ticklease.WithTTL(time.Hour))
	kit.Equal(t, lease.LetExpire(), true)
	kit.Equal(t, lease.IsHeld(), false)
	kit.Equal(t, len(kit.Must(client.Holders(t.Context(), "k"))), 1)
}

func TestATokenIsRenewedForTheTimeGiven(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	kit.Check(t, client.RenewFor(t.Context(), kit.Must(acquire(t, client, "k").Detach()), 2*time.Hour))
	kit.Equal(t, time.Until(kit.Must(client.Holders(t.Context(), "k"))[0].Until) > time.Hour, true)
}

func TestACheckpointIsBinaryAndMayBeEmpty(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	for _, checkpoint := range [][]byte{{0, 0xff, 0}, {}, bytes.Repeat([]byte{7}, 64<<10)} {
		lease := acquire(t, client, "k")
		kit.Check(t, lease.SaveCheckpoint(t.Context(), checkpoint))
		kit.Must(lease.Release(t.Context()))
		lease = acquire(t, client, "k")
		kit.Equal(t, lease.Checkpoint() != nil && bytes.Equal(lease.Checkpoint(), checkpoint), true)
		kit.Must(lease.Release(t.Context()))
	}
}

func TestHoldersAndJobsComeInPages(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	for i := range 3 {
		tick, _, err := kit.Must(client.Job(fmt.Sprint("n", i), kit.Rarely)).TryTick(t.Context())
		kit.Check(t, err)
		defer tick.Release(t.Context())
	}
	holders := kit.Must(client.HoldersPage(t.Context(), "n", "", 2))
	kit.Equal(t, len(holders.Items), 2)
	holders = kit.Must(client.HoldersPage(t.Context(), "n", holders.Next, 2))
	kit.Equal(t, holders.Items[0].Key+holders.Next, "n2")
	jobs := kit.Must(client.JobsPage(t.Context(), "n", "", 2))
	kit.Equal(t, len(jobs.Items), 2)
	jobs = kit.Must(client.JobsPage(t.Context(), "n", jobs.Next, 2))
	kit.Equal(t, jobs.Items[0].Name+jobs.Next, "n2")
}

func TestAListingThatIsReadInPiecesIsWholeAndInOrder(t *testing.T) {
	t.Parallel()
	client := inMemory().Connect(t, "a")
	var keys []string
	for i := range 2050 {
		keys = append(keys, fmt.Sprintf("k%04d", i))
	}
	for some := range slices.Chunk(keys, 64) {
		defer runtime.KeepAlive(kit.Must(client.AcquireAll(t.Context(), some, ticklease.WithTTL(time.Hour))))
	}
	areOf := func(holders []ticklease.Holder, keys []string) bool {
		return slices.EqualFunc(holders, keys, func(holder ticklease.Holder, key string) bool { return holder.Key == key })
	}
	kit.Equal(t, areOf(kit.Must(client.Holders(t.Context(), "")), keys), true)
	page := kit.Must(client.HoldersPage(t.Context(), "", keys[9], 1500))
	kit.Equal(t, areOf(page.Items, keys[10:1510]), true)
	kit.Equal(t, page.Next, keys[1509])
}

func TestAClientDescribesItselfAndItsStore(t *testing.T) {
	t.Parallel()
	space := kit.NewSpace()
	client := space.Connect(t, "a")
	kit.Must(acquire(t, client, "k").Release(t.Context()))
	info, metrics := kit.Must(client.Info(t.Context())), kit.Must(client.Metrics(t.Context()))
	kit.Equal(t, fmt.Sprint(info.Namespace, info.Owner, metrics.LeaseGrants), fmt.Sprint(space.Namespace, "a", 1))
	kit.Equal(t, info.Store != "" && metrics.StoreLatency.Count > 0, true)
	finding := kit.Must(client.Doctor(t.Context()))[0]
	kit.Equal(t, finding.Check != "" && finding.Severity != "" && finding.Message != "", true)
	kit.Equal(t, strings.Count(ticklease.Version(), "."), 2)
}

func TestBadInputIsAnInvalidArgument(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), kit.NewSpace().Connect(t, "a")
	lease, job, ledger := acquire(t, client, "held"), kit.Must(client.Job("j", kit.Rarely)), kit.Must(client.Ledger("l"))
	gone := func(context.Context, string) (ticklease.Verdict, error) { return ticklease.Gone(), nil }
	for what, err := range map[string]error{
		"an unknown scheme":       second(ticklease.Connect(ctx, "nothing://")),
		"a NUL in a URL":          second(ticklease.Connect(ctx, "memory://\x00")),
		"a NUL in a key":          third(client.TryAcquire(ctx, "a\x00b")),
		"a NUL in an option":      third(client.TryAcquire(ctx, "k", ticklease.WithLabel("a\x00b"))),
		"a key that is not UTF-8": second(client.Acquire(ctx, "\xff")),
		"an empty key":            third(client.TryAcquire(ctx, "")),
		"no keys":                 second(client.AcquireAll(ctx, nil)),
		"a job's option":          third(client.TryAcquire(ctx, "k", ticklease.WithAttempts(2))),
		"a sweep's option":        third(client.TryAcquire(ctx, "k", ticklease.Under(lease))),
		"a negative TTL":          lease.RenewFor(ctx, -time.Second),
		"a large checkpoint":      lease.SaveCheckpoint(ctx, make([]byte, 64<<10+1)),
		"a damaged token":         client.Renew(ctx, "token"),
		"a negative limit":        second(client.HoldersPage(ctx, "", "", -1)),
		"no schedule":             second(client.Job("j", ticklease.Schedule{})),
		"negative attempts":       second(client.Job("j", kit.Rarely, ticklease.WithAttempts(-1))),
		"no work to try":          second(job.TryRun(ctx, nil)),
		"no work to loop":         job.Run(ctx, nil),
		"no fire time":            second(job.TryRunAt(ctx, time.Time{}, idle)),
		"a negative concurrency":  second(client.Scheduler(ctx, -1)),
		"no concurrency":          second(client.Scheduler(ctx, 0)),
		"no id":                   ledger.Put(ctx, "t", nil),
		"no probe":                second(ledger.Sweep(ctx, nil)),
		"no lease to sweep under": second(ledger.Sweep(ctx, gone, ticklease.Under(nil))),
	} {
		if !errors.Is(err, ticklease.ErrInvalidArgument) || errors.Is(err, ticklease.ErrInternal) {
			t.Errorf("%s gave %v", what, err)
		}
	}
}

func TestEveryOptionIsAcceptedWhereItsDocumentationSays(t *testing.T) {
	t.Parallel()
	client := kit.NewSpace().Connect(t, "a")
	ttl, label, grace := ticklease.WithTTL(time.Minute), ticklease.WithLabel("l"), ticklease.WithGrace(0)
	job := kit.Must(client.Job("j", ticklease.Every(time.Hour), ttl, label, grace, ticklease.WithOffset(time.Minute),
		ticklease.WithEarly(0), ticklease.WithLate(time.Hour), ticklease.WithMaxHold(time.Hour)))
	kit.Must(job.TryRun(t.Context(), idle))
	kit.Equal(t, kit.Must(job.Status(t.Context())).Schedule, "every 1h +1m")
	kit.Must(client.Job("j", ticklease.Every(time.Hour), ticklease.WithSpread(true)))
	kit.Must(client.Election("e", ttl, label, grace))
	kit.Must(client.Ledger("l", ttl, ticklease.WithRetention(time.Hour)))
}

func TestAnObserverSeesTheLeaderOnlyWhileThereIsOne(t *testing.T) {
	t.Parallel()
	space := kit.NewSpace()
	candidate, observer := kit.Must(space.Connect(t, "a").Election("e")), kit.Must(space.Connect(t, "b").Election("e"))
	running := kit.Must(candidate.Start(t.Context(), func(context.Context, *ticklease.Lease) error { return nil }))
	kit.Eventually(t, "the election", candidate.IsLeader)
	kit.Equal(t, observer.Name()+kit.Must(observer.Leader(t.Context())).Owner, "ea")
	kit.Check(t, running.Stop(t.Context()))
	kit.Equal(t, kit.Must(observer.Leader(t.Context())), nil)
}

func TestAContextThatEndsAsItsCallDoesCancelsNoOtherCall(t *testing.T) {
	t.Parallel()
	client := inMemory().Connect(t, "a")
	var callers []<-chan error
	for range 16 {
		callers = append(callers, kit.Go(func() error {
			for range 200 {
				ctx, cancel := context.WithCancel(t.Context())
				go cancel()
				if _, err := client.Info(ctx); err != nil && !errors.Is(err, context.Canceled) {
					return err
				}
				if _, err := client.Info(t.Context()); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	for _, ended := range callers {
		kit.Check(t, kit.Receive(t, ended))
	}
}
