package ticklease_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"ticklease"
	"ticklease/internal/native"
	"ticklease/internal/process"
	kit "ticklease/internal/testkit"
)

// inOwnProcess runs body in a process that has not used the library yet.
func inOwnProcess(t *testing.T, body func()) { withStandIn(t, "", body) }

// withStandIn is inOwnProcess, with some of the library's functions replaced by those of a C file.
func withStandIn(t *testing.T, source string, body func()) {
	if os.Getenv("TICKLEASE_TEST_CHILD") == t.Name() {
		body()
		return
	}
	t.Parallel()
	child := exec.Command(kit.Must(os.Executable()), "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "TICKLEASE_TEST_CHILD="+t.Name(), "GOMAXPROCS=4")
	if source != "" {
		standIn := filepath.Join(t.TempDir(), "stand-in.so")
		if native.IsLinked {
			compile(t, standIn, source)
			child.Env = append(child.Env, "LD_PRELOAD="+standIn)
		} else {
			// The loader finds the other functions in the library that the stand-in needs.
			library := kit.Must(filepath.Abs(os.Getenv("TICKLEASE_LIBRARY")))
			compile(t, standIn, source, "-Wl,--no-as-needed", library, "-Wl,-rpath,"+filepath.Dir(library))
			child.Env = append(child.Env, "TICKLEASE_LIBRARY="+standIn)
		}
	}
	output, err := child.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%s", output)
}

// compile makes a shared library of a C file.
func compile(t *testing.T, library, source string, flags ...string) {
	t.Helper()
	arguments := append([]string{"-shared", "-fPIC", "-I../../include", "-o", library, source, "-ldl"}, flags...)
	if output, err := exec.Command("cc", arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func inMemory() kit.Space { return kit.Space{URL: "memory://tests", Namespace: kit.Unique()} }

// parked counts the goroutines that are in a wait, on the queue or on a thread.
func parked() (count int) {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1)
	_, stacks, _ := strings.Cut(profile.String(), "\n")
	for stack := range strings.SplitSeq(stacks, "\n\n") {
		_, frames, _ := strings.Cut(stack, "\n")
		innermost, _, _ := strings.Cut(frames, "\n")
		if goroutines := 0; strings.Contains(innermost, ").await+") || strings.Contains(frames, "native.Call.Block+") {
			kit.Must(fmt.Sscan(stack, &goroutines))
			count += goroutines
		}
	}
	return count
}

func TestTenThousandWaitersMakeFewThreads(t *testing.T) {
	inOwnProcess(t, func() {
		const each = 2500
		client := inMemory().Connect(t, "a")
		waiting, cancel := context.WithCancel(t.Context())
		defer cancel()
		var held []*ticklease.Lease
		results := make(chan error, 4*each)
		expectCancelled := func(err error) {
			if !errors.Is(err, context.Canceled) {
				results <- fmt.Errorf("a cancelled wait gave %v", err)
				return
			}
			results <- nil
		}
		for i := range each {
			key := fmt.Sprint("key-", i)
			held = append(held, kit.Must(client.Acquire(waiting, key, ticklease.WithTTL(time.Hour))))
			job := kit.Must(client.Job(fmt.Sprint("job-", i), kit.Rarely))
			go func() {
				lease, err := client.Acquire(t.Context(), key)
				if err == nil {
					_, err = lease.Release(t.Context())
				}
				results <- err
			}()
			go func() { expectCancelled(second(client.Acquire(waiting, key))) }()
			go func() { expectCancelled(second(job.WaitTick(waiting))) }()
			go func() { results <- job.Run(waiting, idle) }()
		}
		kit.Eventually(t, "all are waiting", func() bool {
			time.Sleep(200 * time.Millisecond)
			return parked() == 4*each
		})
		cancel()
		for range 3 * each {
			kit.Check(t, kit.Receive(t, results))
		}
		for _, lease := range held {
			kit.Must(lease.Release(t.Context()))
		}
		for range each {
			kit.Check(t, kit.Receive(t, results))
		}
		t.Log("threads:", process.Threads())
		if threads := process.Threads(); threads > 100 {
			t.Fatalf("there are %d threads", threads)
		}
	})
}

func TestACrowdOfCallsIsBoundedAndDoesNotHoldUpARelease(t *testing.T) {
	inOwnProcess(t, func() {
		const crowd = 1000
		client := inMemory().Connect(t, "a")
		scheduler := kit.Must(client.Scheduler(t.Context(), crowd))
		var started sync.WaitGroup
		proceed := make(chan struct{})
		started.Add(crowd)
		stops := make(chan struct{}, crowd)
		for i := range crowd {
			job := kit.Must(client.Job(fmt.Sprint(i), kit.Rarely,
				ticklease.WithRunOnStart(true), ticklease.WithGrace(time.Hour), ticklease.WithTTL(time.Hour)))
			kit.Check(t, scheduler.Add(job, func(ctx context.Context, tick *ticklease.Tick) error {
				started.Done()
				<-tick.Stopping()
				stops <- struct{}{}
				<-proceed
				return tick.SaveCheckpoint(ctx, []byte("stopped"))
			}))
		}
		started.Wait()
		results := make(chan error, crowd)
		for i := range crowd {
			go func() { results <- second(scheduler.Remove(context.Background(), fmt.Sprint(i))) }()
		}
		for range 100 {
			kit.Receive(t, stops)
		}
		kit.Equal(t, kit.Must(acquire(t, client, "other").Release(t.Context())), true)
		close(proceed)
		for range crowd {
			kit.Check(t, kit.Receive(t, results))
		}
		if threads := process.Threads(); threads > 100 {
			t.Fatalf("there are %d threads", threads)
		}
	})
}

func TestWarningsGoToTheDefaultLoggerAndAChosenOneSetsTheLevel(t *testing.T) {
	inOwnProcess(t, func() {
		var standard, chosen kit.Output
		var level slog.LevelVar
		slog.SetDefault(slog.New(slog.NewTextHandler(&standard, &slog.HandlerOptions{Level: slog.LevelDebug})))
		client := inMemory().Connect(t, "a")
		fail := func(name string) {
			job := kit.Must(client.Job(name, kit.Rarely))
			_, _ = job.TryRun(t.Context(), func(context.Context, *ticklease.Tick) error { return errBroken })
		}
		fail("first")
		kit.Eventually(t, "the failure is logged", func() bool { return standard.HasLine("level=WARN", "first", "broken") })
		kit.Equal(t, standard.HasLine("level=INFO") || standard.HasLine("level=DEBUG"), false)

		ticklease.SetLogger(slog.New(slog.NewTextHandler(&chosen, &slog.HandlerOptions{Level: &level})))
		fail("second")
		kit.Eventually(t, "the chosen logger has it", func() bool { return chosen.HasLine("level=WARN", "second") })
		kit.Equal(t, standard.HasLine("second") || chosen.HasLine("level=DEBUG"), false)

		level.Set(slog.LevelDebug)
		kit.Eventually(t, "debug records come", func() bool {
			fail("second")
			kit.Must(acquire(t, client, "k").Release(t.Context()))
			return chosen.HasLine("level=DEBUG")
		})
	})
}

func TestACollectedLeaseWarnsAndExpiresButIsNotReleased(t *testing.T) {
	inOwnProcess(t, func() {
		var log kit.Output
		ticklease.SetLogger(slog.New(slog.NewTextHandler(&log, nil)))
		client := kit.NewSpace().Connect(t, "a")
		kit.Must(acquire(t, client, "released").Release(t.Context()))
		watched := acquire(t, client, "watched", ticklease.WithTTL(time.Hour)).Lost()
		acquire(t, client, "long", ticklease.WithTTL(time.Hour))
		acquire(t, client, "short", ticklease.WithTTL(4*time.Second))
		kit.Eventually(t, "both are collected", func() bool {
			runtime.GC()
			return log.HasLine("level=WARN", "collected", "key=long") && log.HasLine("collected", "key=short")
		})
		kit.Must(kit.Must(client.Acquire(t.Context(), "short", ticklease.WithWait(kit.Patience))).Release(t.Context()))
		kit.Equal(t, len(kit.Must(client.Holders(t.Context(), "long"))), 1)
		kit.Equal(t, log.HasLine("released") || log.HasLine("watched") || isClosed(watched), false)
	})
}

func TestACollectedPinWarnsAndStaysPinned(t *testing.T) {
	inOwnProcess(t, func() {
		var log kit.Output
		ticklease.SetLogger(slog.New(slog.NewTextHandler(&log, nil)))
		ledger := kit.Must(kit.NewSpace().Connect(t, "a").Ledger("l"))
		_, _, err := ledger.Admit(t.Context(), "t", []byte("id"))
		kit.Check(t, err)
		kit.Eventually(t, "it is collected", func() bool {
			runtime.GC()
			return log.HasLine("level=WARN", "pin was collected")
		})
		kit.Equal(t, kit.Must(ledger.Tombstone(t.Context(), "t", []byte("id"))), false)
	})
}

func TestAfterACleanStopNoGoroutineIsLeft(t *testing.T) {
	inOwnProcess(t, func() {
		space := kit.NewSpace()
		kit.Check(t, space.Connect(t, "first").Close(t.Context()))
		before := runtime.NumGoroutine()
		client := space.Connect(t, "a")
		ran := make(chan struct{})
		job := kit.Must(client.Job("j", kit.Rarely, ticklease.WithRunOnStart(true)))
		running := kit.Must(job.Start(t.Context(), func(_ context.Context, tick *ticklease.Tick) error {
			close(ran)
			<-tick.Stopping()
			return nil
		}))
		kit.Receive(t, ran)
		kit.Check(t, client.Close(t.Context()))
		kit.Check(t, running.Wait())
		kit.Eventually(t, "the goroutines have ended", func() bool { return runtime.NumGoroutine() <= before })
	})
}
