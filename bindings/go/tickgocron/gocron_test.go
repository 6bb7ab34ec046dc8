package tickgocron_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/google/uuid"

	"ticklease"
	kit "ticklease/internal/testkit"
	"ticklease/tickgocron"
)

// schedule fires task every 50 ms, far more often than there are ticks.
func schedule(t *testing.T, option gocron.SchedulerOption, name string, task func(), refused func(error)) gocron.Scheduler {
	scheduler := kit.Must(gocron.NewScheduler(option))
	listener := gocron.AfterLockError(func(_ uuid.UUID, _ string, err error) { refused(err) })
	kit.Must(scheduler.NewJob(gocron.DurationJob(50*time.Millisecond), gocron.NewTask(task),
		gocron.WithName(name), gocron.WithEventListeners(listener)))
	scheduler.Start()
	t.Cleanup(func() { _ = scheduler.Shutdown() })
	return scheduler
}

func TestThreeSchedulersWithALockerRunEachTickOnce(t *testing.T) {
	t.Parallel()
	space := kit.NewSpace()
	var skips atomic.Int32
	ticks := make(chan time.Time, 1000)
	for _, owner := range []string{"a", "b", "c"} {
		job := kit.Must(space.Connect(t, owner).Job("report", ticklease.Every(time.Second)))
		schedule(t, gocron.WithDistributedLocker(tickgocron.NewLocker(job)), "report", func() {
			if status, err := job.Status(t.Context()); err == nil {
				if status.Holder == nil || status.Holder.Owner != owner {
					t.Errorf("%s ran without the lease: %+v", owner, status)
				}
				ticks <- status.LastRun.Tick
			}
		}, func(err error) {
			if skipped := new(tickgocron.SkipError); errors.As(err, &skipped) && skipped.Skip.Reason == ticklease.SkipAlreadyRan {
				skips.Add(1)
			}
		})
	}
	var last time.Time
	for range 4 {
		tick := kit.Receive(t, ticks)
		if !tick.After(last) {
			t.Fatalf("%v ran after %v", tick, last)
		}
		last = tick
	}
	kit.Eventually(t, "a late replica is told that the tick has run", func() bool { return skips.Load() > 0 })
}

func TestAJobThatTheLockerDoesNotKnowIsRefusedAndNotRun(t *testing.T) {
	t.Parallel()
	job := kit.Must(kit.NewSpace().Connect(t, "a").Job("report", kit.Rarely))
	refusals := make(chan error, 10000)
	schedule(t, gocron.WithDistributedLocker(tickgocron.NewLocker(job)), "other",
		func() { t.Error("it ran") }, func(err error) { refusals <- err })
	kit.Equal(t, errors.Is(kit.Receive(t, refusals), ticklease.ErrInvalidArgument), true)
}

func TestOnlyTheLeadersSchedulerRunsAndTheLeadPassesOn(t *testing.T) {
	t.Parallel()
	space := kit.NewSpace()
	replica := func(owner string, runs *atomic.Int32) (*tickgocron.Elector, gocron.Scheduler) {
		elector := kit.Must(tickgocron.NewElector(t.Context(), kit.Must(space.Connect(t, owner).Election("cron"))))
		return elector, schedule(t, gocron.WithDistributedElector(elector), "report", func() { runs.Add(1) }, func(error) {})
	}
	var first, second atomic.Int32
	leader, scheduler := replica("a", &first)
	kit.Eventually(t, "the first replica runs", func() bool { return first.Load() > 0 })
	follower, _ := replica("b", &second)
	before := first.Load()
	kit.Eventually(t, "it has run ten more times", func() bool { return first.Load() > before+10 })
	kit.Equal(t, second.Load(), 0)
	kit.Equal(t, follower.IsLeader(t.Context()), tickgocron.ErrNotLeader)

	kit.Check(t, scheduler.Shutdown())
	kit.Check(t, leader.Stop(t.Context()))
	kit.Eventually(t, "the second replica runs", func() bool { return second.Load() > 0 })
}
