package ticklease_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

// owing returns an hourly job that has run at kit.Start, and is owed the next three ticks.
func owing(t *testing.T) (*ticklease.Client, *ticklease.Job) {
	t.Parallel()
	client := kit.NewManualSpace().Connect(t, "a")
	return client, kit.OwingJob(t, client)
}

func owed(t *testing.T, job *ticklease.Job) uint64 { return kit.Must(job.Status(t.Context())).Owed }

func newest(t *testing.T, job *ticklease.Job) ticklease.HistoryEntry {
	return kit.Must(job.History(t.Context(), 1))[0]
}

func TestRunOwedGivesEachTickInOrderWithItsCauseAndAContextOfItsOwn(t *testing.T) {
	_, job := owing(t)
	var seen []string
	earlier := ended()
	runs, skip, err := job.RunOwed(t.Context(), func(ctx context.Context, tick *ticklease.Tick) error {
		kit.Equal(t, ctx.Err() == nil && earlier.Err() != nil, true)
		earlier = ctx
		seen = append(seen, fmt.Sprint(tick.At().Sub(kit.Start).Hours(), " ", tick.Cause()))
		return nil
	})
	kit.Equal(t, fmt.Sprint(runs, skip, err, seen), "3 <nil> <nil> [1 catch_up 2 catch_up 3 schedule]")
}

func TestRunOwedAtGoesNoFurtherThanItsTime(t *testing.T) {
	_, job := owing(t)
	runs, _, err := job.RunOwedAt(t.Context(), kit.Start.Add(150*time.Minute), idle)
	kit.Check(t, err)
	kit.Equal(t, runs, 2)
	kit.Equal(t, owed(t, job), 1)
}

func TestRunOwedReturnsTheWorksOwnErrorAndCountsThatRun(t *testing.T) {
	_, job := owing(t)
	runs, _, err := job.RunOwed(t.Context(), func(_ context.Context, tick *ticklease.Tick) error {
		if tick.At().After(kit.Start.Add(time.Hour)) {
			return errBroken
		}
		return nil
	})
	kit.Equal(t, err, errBroken)
	kit.Equal(t, runs, 2)
	kit.Equal(t, newest(t, job).Outcome, ticklease.HistoryFailure)
	kit.Equal(t, owed(t, job), 1)
}

func TestRunOwedStartsNoFurtherRunOnceItsContextHasEnded(t *testing.T) {
	client, job := owing(t)
	is(t, third(job.RunOwed(ended(), idle)), ticklease.ErrCancelled)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	runs, _, err := job.RunOwed(ctx, func(context.Context, *ticklease.Tick) error {
		cancel()
		return nil
	})
	kit.Check(t, err)
	kit.Equal(t, runs, 1)
	kit.Equal(t, newest(t, job).Outcome, ticklease.HistorySuccess)
	kit.Equal(t, owed(t, job), 2)
	kit.Equal(t, len(kit.Must(client.Holders(t.Context(), ""))), 0)
}

func TestRunOwedThatIsCancelledAtAnyMomentRunsEachTickOnceOrLeavesIt(t *testing.T) {
	t.Parallel()
	for i := range 40 {
		job, runs := kit.OwingJob(t, kit.NewManualSpace().Connect(t, "a")), map[time.Time]int{}
		count := func(_ context.Context, tick *ticklease.Tick) error {
			runs[tick.At()]++
			return nil
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i*i)*5*time.Microsecond)
		_, _, _ = job.RunOwed(ctx, count)
		cancel()
		kit.Eventually(t, "all three have run", func() bool {
			kit.Check(t, third(job.RunOwed(t.Context(), count)))
			return len(runs) == 3
		})
		for _, times := range runs {
			kit.Equal(t, times, 1)
		}
	}
}

func TestAPanicOrAGoexitInRunOwedIsRecordedAndLeavesTheRestOwed(t *testing.T) {
	_, job := owing(t)
	kit.Equal(t, panicOf(func() {
		_, _, _ = job.RunOwed(t.Context(), func(context.Context, *ticklease.Tick) error { panic("broken") })
	}), "broken")
	kit.Equal(t, newest(t, job).Outcome, ticklease.HistoryFailure)
	kit.Equal(t, owed(t, job), 2)

	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_, _, _ = job.RunOwed(t.Context(), func(context.Context, *ticklease.Tick) error {
			runtime.Goexit()
			return nil
		})
	}()
	kit.Receive(t, exited)
	kit.Equal(t, newest(t, job).Outcome, ticklease.HistoryFailure)
	kit.Equal(t, owed(t, job), 1)
}

func TestRunOwedStopsAtALoss(t *testing.T) {
	client, job := owing(t)
	runs, _, err := job.RunOwed(t.Context(), func(ctx context.Context, tick *ticklease.Tick) error {
		lose(client, tick.Lease)
		kit.Receive(t, ctx.Done())
		return ctx.Err()
	})
	is(t, err, ticklease.ErrLeaseLost)
	kit.Equal(t, runs, 1)
}

func TestWorkThatHandsOverMayFailOnlyIfItsContextWasCancelled(t *testing.T) {
	_, job := owing(t)
	caller, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := job.TryRun(caller, func(ctx context.Context, tick *ticklease.Tick) error {
		cancel()
		kit.Check(t, tick.HandOver())
		return ctx.Err()
	})
	kit.Equal(t, err, context.Canceled)
	kit.Equal(t, newest(t, job).Outcome, ticklease.HistoryHandedOver)

	_, err = job.TryRun(t.Context(), func(_ context.Context, tick *ticklease.Tick) error {
		kit.Check(t, tick.HandOver())
		return errBroken
	})
	kit.Equal(t, err, errBroken)
	entry := newest(t, job)
	kit.Equal(t, fmt.Sprintln(entry.Outcome, entry.Attempt, entry.Tick.Sub(kit.Start)), "failure 1 1h0m0s\n")
}

func TestAStoppedLoopHandsOverAndAnotherReplicaDoesTheRemainingPages(t *testing.T) {
	t.Parallel()
	space, pages, atFive := kit.NewSpace(), make(chan int, 100), make(chan struct{})
	start := func(owner string) (*ticklease.Job, *ticklease.Running) {
		job := kit.Must(space.Connect(t, owner).Job("j", kit.Rarely,
			ticklease.WithRunOnStart(true), ticklease.WithCheckpointPerTick(true), ticklease.WithGrace(time.Hour)))
		return job, kit.Must(job.Start(t.Context(), func(ctx context.Context, tick *ticklease.Tick) error {
			for page := len(tick.Checkpoint()); page < 40; page++ {
				if owner == "a" && page == 5 {
					close(atFive)
					<-tick.Stopping()
					return tick.HandOver()
				}
				pages <- page
				if err := tick.SaveCheckpoint(ctx, make([]byte, page+1)); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	_, first := start("a")
	kit.Receive(t, atFive)
	job, _ := start("b")
	kit.Check(t, first.Stop(t.Context()))
	for page := range 40 {
		kit.Equal(t, kit.Receive(t, pages), page)
	}
	kit.Eventually(t, "the success is stored", func() bool { return newest(t, job).Outcome == ticklease.HistorySuccess })
	kit.Equal(t, list(kit.Must(job.History(t.Context(), 0)), func(e ticklease.HistoryEntry) string {
		return fmt.Sprintf("%s %s %d", e.Owner, e.Outcome, e.Attempt)
	}), "b success 1,a handed_over 1")
}

func TestATriggerGivesItsIDAndItsTicks(t *testing.T) {
	client, job := owing(t)
	kit.Check(t, job.ResumeSkipping(t.Context()))
	span := []ticklease.Option{ticklease.WithAt(kit.Start), ticklease.WithUntil(kit.Start.Add(time.Hour))}
	triggered := kit.Must(client.Trigger(t.Context(), job.Name(), append(span, ticklease.WithID("mine"))...))
	kit.Equal(t, fmt.Sprint(triggered), fmt.Sprint(ticklease.Triggered{
		ID:        "mine",
		Requested: []time.Time{kit.Start.Add(time.Hour)},
		LeftOut:   []ticklease.LeftOut{{Tick: kit.Start, Reason: "succeeded"}},
	}))
	again := kit.Must(job.Trigger(t.Context(), span...))
	kit.Equal(t, again.ID == "" && len(again.Requested) == 0 && len(again.LeftOut) == 2, true)
}

func TestTicksStartAtTheStoresPresentForTheZeroTime(t *testing.T) {
	_, job := owing(t)
	kit.Equal(t, list(kit.Must(job.Ticks(t.Context(), time.Time{}, 2)), timeText), "2027-01-01T04:00:00Z,2027-01-01T05:00:00Z")
}

func TestWhatCWouldMisreadIsRefusedByName(t *testing.T) {
	client, job := owing(t)
	ctx := t.Context()
	for words, err := range map[string]error{
		"at is 0001":              second(job.Trigger(ctx, ticklease.WithAt(time.Time{}))),
		"until is 1970":           second(job.Trigger(ctx, ticklease.WithAt(kit.Start), ticklease.WithUntil(time.Unix(0, 0).UTC()))),
		"until needs at":          second(job.Trigger(ctx, ticklease.WithUntil(kit.Start))),
		"option of a trigger":     second(job.Trigger(ctx, ticklease.WithReason("why"))),
		"option of a pause":       job.PauseWith(ctx, ticklease.WithAgain(true)),
		"only a trigger takes it": second(client.Job("j", kit.Rarely, ticklease.WithAt(kit.Start))),
		"history takes":           second(client.Job("j", kit.Rarely, ticklease.WithHistory(-1))),
		"limit is -1":             second(job.History(ctx, -1)),
		"count is -1":             second(job.Ticks(ctx, time.Time{}, -1)),
		"after is 1970":           second(job.Ticks(ctx, time.Unix(0, 0).UTC(), 1)),
		"the fire time is":        third(job.RunOwedAt(ctx, time.Time{}, idle)),
		"is nil":                  third(job.RunOwed(ctx, nil)),
		"-1s":                     client.Advance(ctx, -time.Second),
	} {
		is(t, err, ticklease.ErrInvalidArgument)
		contains(t, err.Error(), words)
	}
	kit.Equal(t, kit.Must(job.Status(ctx)).Requested, 0)
}
