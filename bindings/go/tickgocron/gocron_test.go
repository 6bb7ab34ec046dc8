package tickgocron_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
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

// startImmediately starts a daily job that also fires now, and sends "ran" or "refused" for that.
func startImmediately(t *testing.T, option gocron.SchedulerOption, results chan<- string) {
	scheduler := kit.Must(gocron.NewScheduler(option, gocron.WithMonitor(refusals(results))))
	kit.Must(scheduler.NewJob(gocron.DurationJob(24*time.Hour), gocron.NewTask(func() { results <- "ran" }),
		gocron.WithName("report"), gocron.WithStartAt(gocron.WithStartImmediately())))
	scheduler.Start()
	t.Cleanup(func() { _ = scheduler.Shutdown() })
}

type refusals chan<- string

func (r refusals) IncrementJob(_ uuid.UUID, _ string, _ []string, status gocron.JobStatus) {
	if status == gocron.Skip {
		r <- "refused"
	}
}

func (refusals) RecordJobTiming(time.Time, time.Time, uuid.UUID, string, []string) {}

func runsAmong(t *testing.T, replicas int, results <-chan string) (runs int) {
	for range replicas {
		if kit.Receive(t, results) == "ran" {
			runs++
		}
	}
	return runs
}

func TestAJobThatStartsImmediatelyRunsOnceOnThreeReplicasWithAnElector(t *testing.T) {
	t.Parallel()
	// On a file the election takes long enough for the firings to come first.
	space, results := kit.NewSharedSpace(t), make(chan string, 3)
	var elections []*ticklease.Election
	for range 3 {
		elections = append(elections, kit.Must(space.Connect(t, "same").Election("cron")))
	}
	for _, election := range elections {
		startImmediately(t, gocron.WithDistributedElector(kit.Must(tickgocron.NewElector(t.Context(), election))), results)
	}
	kit.Equal(t, runsAmong(t, 3, results), 1)
}

func TestAReplicaThatJoinsALeaderRefusesItsImmediateStart(t *testing.T) {
	t.Parallel()
	space, results := kit.NewSpace(), make(chan string, 1)
	for _, want := range []string{"ran", "refused"} {
		elector := kit.Must(tickgocron.NewElector(t.Context(), kit.Must(space.Connect(t, "a").Election("cron"))))
		startImmediately(t, gocron.WithDistributedElector(elector), results)
		kit.Equal(t, kit.Receive(t, results), want)
	}
}

func TestAJobThatStartsImmediatelyRunsOnceWithALockerIfItsTickIsNotTooLate(t *testing.T) {
	t.Parallel()
	halfADayAgo := ticklease.Cron(time.Now().UTC().Add(-12 * time.Hour).Format("4 15 * * *"))
	for _, c := range []struct {
		schedule ticklease.Schedule
		late     ticklease.Option
		runs     int
	}{
		{kit.Rarely, ticklease.Option{}, 1},
		{halfADayAgo, ticklease.WithLate(24 * time.Hour), 1},
		{halfADayAgo, ticklease.Option{}, 0},
	} {
		space, results := kit.NewSpace(), make(chan string, 3)
		for _, owner := range []string{"a", "b", "c"} {
			job := kit.Must(space.Connect(t, owner).Job("report", c.schedule, c.late))
			startImmediately(t, gocron.WithDistributedLocker(tickgocron.NewLocker(job)), results)
		}
		kit.Equal(t, runsAmong(t, 3, results), c.runs)
	}
}

func TestAHugeNameIsCutInTheLockersErrorAndLog(t *testing.T) {
	var log kit.Output
	ticklease.SetLogger(slog.New(slog.NewTextHandler(&log, nil)))
	defer ticklease.SetLogger(nil)
	_, err := tickgocron.NewLocker().Lock(t.Context(), strings.Repeat("n", 1<<20))
	kit.Equal(t, len(err.Error()) < 10_000 && len(log.String()) < 10_000 && log.HasLine("nnn", "1048576 bytes"), true)
}

func TestALockerWarnsOnceThatItsJobCannotCatchUp(t *testing.T) {
	var log kit.Output
	ticklease.SetLogger(slog.New(slog.NewTextHandler(&log, nil)))
	defer ticklease.SetLogger(nil)
	locker := tickgocron.NewLocker(kit.OwingJob(t, kit.NewManualSpace().Connect(t, "a")))
	for range 2 {
		kit.Check(t, kit.Must(locker.Lock(t.Context(), "report")).Unlock(t.Context()))
	}
	kit.Equal(t, strings.Count(log.String(), "use tickgocron.Task"), 1)
}

// fireOnce gives the error with which a task ends, which is nil for a success.
func fireOnce(t *testing.T, task gocron.Task) (gocron.Scheduler, <-chan error) {
	scheduler, result := kit.Must(gocron.NewScheduler()), make(chan error, 1)
	kit.Must(scheduler.NewJob(gocron.OneTimeJob(gocron.OneTimeJobStartImmediately()), task, gocron.WithEventListeners(
		gocron.AfterJobRuns(func(uuid.UUID, string) { result <- nil }),
		gocron.AfterJobRunsWithError(func(_ uuid.UUID, _ string, err error) { result <- err }))))
	scheduler.Start()
	t.Cleanup(func() { _ = scheduler.Shutdown() })
	return scheduler, result
}

func TestOneFiringOfATaskRunsAllThatIsOwedOrRequested(t *testing.T) {
	t.Parallel()
	job := kit.OwingJob(t, kit.NewManualSpace().Connect(t, "a"))
	kit.Must(job.Trigger(t.Context()))
	var runs atomic.Int32
	for range 2 {
		_, result := fireOnce(t, tickgocron.Task(job, func(context.Context, *ticklease.Tick) error {
			runs.Add(1)
			return nil
		}))
		kit.Check(t, kit.Receive(t, result))
		kit.Equal(t, runs.Load(), 4)
	}
}

func TestATasksFailureIsRecordedAndReachesGocron(t *testing.T) {
	t.Parallel()
	job, broken := kit.Must(kit.NewSpace().Connect(t, "a").Job("report", kit.Rarely)), errors.New("broken")
	_, result := fireOnce(t, tickgocron.Task(job, func(context.Context, *ticklease.Tick) error { return broken }))
	kit.Equal(t, kit.Receive(t, result), broken)
	kit.Equal(t, kit.Must(job.Status(t.Context())).LastRun.Error, "broken")
}

func TestATaskCanHandOverWhenGocronShutsDown(t *testing.T) {
	t.Parallel()
	job, began := kit.Must(kit.NewSpace().Connect(t, "a").Job("report", kit.Rarely)), make(chan struct{})
	scheduler, result := fireOnce(t, tickgocron.Task(job, func(ctx context.Context, tick *ticklease.Tick) error {
		close(began)
		<-ctx.Done()
		return tick.HandOver()
	}))
	kit.Receive(t, began)
	kit.Check(t, scheduler.Shutdown())
	kit.Check(t, kit.Receive(t, result))
	kit.Equal(t, kit.Must(job.History(t.Context(), 1))[0].Outcome, ticklease.HistoryHandedOver)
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
