package ticklease_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"syscall"
	"testing"
	"time"

	"ticklease"
	"ticklease/internal/process"
	kit "ticklease/internal/testkit"
)

func TestAHostThatSpawnsChildrenKeepsItsLeaseAndItsSignalHandlers(t *testing.T) {
	inOwnProcess(t, func() {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGUSR1)
		describeChild := func() string {
			output, err := exec.Command("sh", "-c", "ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status").Output()
			return fmt.Sprint(string(output), err)
		}
		handlers, plainChild := process.Handlers(), describeChild()

		space := kit.NewSharedSpace(t)
		client := space.Connect(t, "a")
		lease := acquire(t, client, "k", ticklease.WithTTL(9*time.Second))
		kit.Equal(t, process.Handlers(), handlers)

		// The profiler's signals land on every thread.
		kit.Check(t, pprof.StartCPUProfile(io.Discard))
		defer pprof.StopCPUProfile()
		for children := 0; children < 20 || kit.Must(client.Metrics(t.Context())).Renewals == 0; children++ {
			child := kit.Go(describeChild)
			kit.Must(acquire(t, client, "other").Release(t.Context()))
			kit.Equal(t, kit.Receive(t, child), plainChild)
			kit.Equal(t, process.Fork(), 0)
			kit.Check(t, lease.EnsureHeld())
		}

		kit.Check(t, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
		kit.Receive(t, signals)
		if _, isFault := panicOf(func() { _ = (*ticklease.Holder)(nil).Key[:1] }).(runtime.Error); !isFault {
			t.Fatal("a nil pointer no longer panics")
		}
		_, skip, err := space.Connect(t, "b").TryAcquire(t.Context(), "k")
		kit.Check(t, err)
		kit.Equal(t, skip.Holder.LeaseID, lease.ID())
		kit.Equal(t, process.Handlers(), handlers)
	})
}
