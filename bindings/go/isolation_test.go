package ticklease_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func captureLog() *kit.Output {
	log := new(kit.Output)
	ticklease.SetLogger(slog.New(slog.NewTextHandler(log, nil)))
	return log
}

// faultyHandler enables only warnings and errors, and writes nothing.
type faultyHandler struct {
	slog.Handler
	onEnabled, onHandle func()
}

func (h faultyHandler) Enabled(_ context.Context, level slog.Level) bool {
	if h.onEnabled != nil {
		h.onEnabled()
	}
	return level >= slog.LevelWarn
}

func (h faultyHandler) Handle(context.Context, slog.Record) error {
	h.onHandle()
	return nil
}

// panicInALoop returns once a loop has gone on after its work panicked.
func panicInALoop(t *testing.T, client *ticklease.Client, value any) {
	var runs atomic.Int32
	job := kit.Must(client.Job(kit.Unique(), ticklease.Every(100*time.Millisecond)))
	running := kit.Must(job.Start(t.Context(), func(context.Context, *ticklease.Tick) error {
		if runs.Add(1) == 1 {
			panic(value)
		}
		return nil
	}))
	kit.Eventually(t, "the loop has gone on", func() bool { return runs.Load() > 1 })
	kit.Check(t, running.Stop(t.Context()))
}

func survivesALoggerThat(t *testing.T, fault func()) {
	inOwnProcess(t, func() {
		var records atomic.Int32
		ticklease.SetLogger(slog.New(faultyHandler{onHandle: func() {
			records.Add(1)
			fault()
		}}))
		space := inMemory()
		client, other := space.Connect(t, "a"), space.Connect(t, "b")
		panicInALoop(t, client, "on purpose")
		lose(client, acquire(t, client, "k"))
		kit.Eventually(t, "the panic, the failure and the loss have reached the logger", func() bool { return records.Load() >= 3 })

		log := captureLog()
		lose(other, acquire(t, other, "afterwards"))
		kit.Eventually(t, "the next logger has a record", func() bool { return log.HasLine("lease lost", "afterwards") })
	})
}

func TestALoggerThatPanicsCostsOnlyItsRecords(t *testing.T) {
	survivesALoggerThat(t, func() { panic("on purpose") })
}

func TestALoggerThatEndsItsGoroutineCostsOnlyItsRecords(t *testing.T) {
	survivesALoggerThat(t, runtime.Goexit)
}

func TestAStuckLoggerHoldsUpNeitherALoopNorClose(t *testing.T) {
	inOwnProcess(t, func() {
		ticklease.SetLogger(slog.New(faultyHandler{onHandle: func() { select {} }}))
		client := inMemory().Connect(t, "a")
		panicInALoop(t, client, "on purpose")
		kit.Check(t, kit.Receive(t, kit.Go(func() error { return client.Close(context.Background()) })))
	})
}

func TestALoggerThatIsStuckOnItsLevelCanBeReplaced(t *testing.T) {
	inOwnProcess(t, func() {
		var isSet atomic.Bool
		stuck := make(chan struct{}, 10)
		ticklease.SetLogger(slog.New(faultyHandler{onHandle: func() {}, onEnabled: func() {
			if isSet.Load() {
				stuck <- struct{}{}
				<-t.Context().Done()
			}
		}}))
		isSet.Store(true)
		inMemory().Connect(t, "a")
		kit.Receive(t, stuck)
		kit.Receive(t, kit.Go(captureLog))
	})
}

func TestFiveThousandCollectedLeasesAreSummedUp(t *testing.T) {
	inOwnProcess(t, func() {
		const crowd = 5000
		log := captureLog()
		client := inMemory().Connect(t, "a")
		leases := make([]*ticklease.Lease, crowd)
		for i := range leases {
			leases[i] = acquire(t, client, fmt.Sprint(i), ticklease.WithTTL(time.Hour))
		}
		clear(leases)
		summary := regexp.MustCompile(`(\d+) more records like this one, the last: a lease was collected`)
		kit.Eventually(t, "each is logged or counted", func() bool {
			runtime.GC()
			time.Sleep(200 * time.Millisecond)
			told := strings.Count(log.String(), "ticklease: a lease was collected")
			for _, match := range summary.FindAllStringSubmatch(log.String(), -1) {
				told += kit.Must(strconv.Atoi(match[1]))
			}
			return told == crowd
		})
		if lines := strings.Count(log.String(), "\n"); lines > crowd/10 {
			t.Fatalf("there are %d lines", lines)
		}
	})
}

func TestAHugePanicOrCauseIsCutInMessages(t *testing.T) {
	inOwnProcess(t, func() {
		log, huge := captureLog(), strings.Repeat("x", 1<<20)
		client := inMemory().Connect(t, "a")
		panicInALoop(t, client, huge)
		kit.Eventually(t, "it is logged", func() bool { return log.HasLine("the work panicked", "xxx") })
		kit.Equal(t, len(log.String()) < 20_000, true)

		ctx, cancel := context.WithCancelCause(t.Context())
		cause := errors.New(huge)
		cancel(cause)
		err := second(client.Holders(ctx, ""))
		kit.Equal(t, errors.Is(err, cause) && len(err.Error()) < 10_000, true)
	})
}

// slowContext is stuck in Value while it is locked.
type slowContext struct {
	context.Context
	lock *sync.Mutex
}

func (c slowContext) Value(key any) any {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.Context.Value(key)
}

func TestASlowParentContextHoldsUpNoOtherWait(t *testing.T) {
	inOwnProcess(t, func() {
		client := inMemory().Connect(t, "a")
		slow, other := acquire(t, client, "slow"), acquire(t, client, "other")
		parent := slowContext{t.Context(), new(sync.Mutex)}
		ctx, cancel := slow.Context(parent)
		defer cancel()
		parent.lock.Lock()
		defer parent.lock.Unlock()
		lose(client, slow)
		kit.Receive(t, ctx.Done())
		lose(client, other)
		kit.Receive(t, other.Lost())
	})
}

func TestAClientWithASilentStoreHoldsUpNeitherOtherClientsNorItsOwnMetrics(t *testing.T) {
	withStandIn(t, "testdata/silent.c", func() {
		const crowd = 300
		space := inMemory()
		silent := space.Connect(t, "silent")
		for range crowd {
			go silent.Doctor(t.Context())
		}
		kit.Eventually(t, "the calls are waiting", func() bool { return parked() == crowd })
		kit.Check(t, kit.Receive(t, kit.Go(func() error {
			return errors.Join(second(silent.Metrics(t.Context())), second(space.Connect(t, "other").Holders(t.Context(), "")))
		})))
		kit.Equal(t, parked(), crowd)
	})
}

func TestACrowdOfSlowRemovalsHoldsUpNeitherAnotherClientsRemovalNorItsClose(t *testing.T) {
	inOwnProcess(t, func() {
		const crowd = 150
		space := inMemory()
		busy, other := space.Connect(t, "busy"), space.Connect(t, "other")
		scheduler := kit.Must(busy.Scheduler(t.Context(), crowd))
		started, stopping := make(chan struct{}, crowd), make(chan struct{}, crowd)
		for i := range crowd {
			job := kit.Must(busy.Job(fmt.Sprint(i), kit.Rarely, ticklease.WithRunOnStart(true), ticklease.WithGrace(time.Hour)))
			kit.Check(t, scheduler.Add(job, func(_ context.Context, tick *ticklease.Tick) error {
				started <- struct{}{}
				<-tick.Stopping()
				stopping <- struct{}{}
				<-t.Context().Done()
				return nil
			}))
			kit.Receive(t, started)
			go scheduler.Remove(context.Background(), job.Name())
		}
		for range crowd {
			kit.Receive(t, stopping)
		}
		kit.Check(t, kit.Receive(t, kit.Go(func() error {
			return errors.Join(second(kit.Must(other.Scheduler(t.Context(), 1)).Remove(t.Context(), "j")), other.Close(t.Context()))
		})))
	})
}
