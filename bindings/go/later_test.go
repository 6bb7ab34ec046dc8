package ticklease_test

import (
	"context"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

const laterLibrary = "testdata/later.c"

func TestALaterLibrarysReasonStateOutcomeAndSeverityKeepTheirWords(t *testing.T) {
	withStandIn(t, laterLibrary, func() {
		client := inMemory().Connect(t, "a")
		job := kit.Must(client.Job("j", kit.Rarely))
		kit.Must(job.TryRun(t.Context(), idle))
		kit.Equal(t, kit.Must(job.TryRun(t.Context(), idle)).Reason, "in_blackout")
		status := kit.Must(job.Status(t.Context()))
		kit.Equal(t, status.State, "lazy")
		kit.Equal(t, status.LastRun.Outcome, "partial")
		if severity := kit.Must(client.Doctor(t.Context()))[0].Severity; severity != "hm" && severity != "caution" {
			t.Fatalf("the severity is %s", severity)
		}
	})
}

func TestALaterLibrarysKindOfErrorKeepsItsWord(t *testing.T) {
	withStandIn(t, laterLibrary, func() {
		is(t, second(ticklease.Connect(t.Context(), "nothing://")), ticklease.Kind("over_quota"))
	})
}

func TestALaterLibrarysGraverLogLevelIsNotTakenForInfo(t *testing.T) {
	withStandIn(t, laterLibrary, func() {
		log := captureLog()
		client := inMemory().Connect(t, "a")
		lose(client, acquire(t, client, "k"))
		kit.Eventually(t, "the loss is logged", func() bool { return log.HasLine("lease lost") })
		kit.Equal(t, log.HasLine("level=ERROR+4", "lease lost"), true)
	})
}

func TestALaterLibrarysAnswerToAWaitIsNotTakenForAGrant(t *testing.T) {
	withStandIn(t, laterLibrary, func() {
		client := inMemory().Connect(t, "a")
		defer acquire(t, client, "k").Release(t.Context())
		is(t, second(client.Acquire(t.Context(), "k", ticklease.WithWait(time.Millisecond))), ticklease.ErrUnsupported)
	})
}

func TestALoopThatEndsInAnUnknownWaySaysSoToItsWaiterAndTheLog(t *testing.T) {
	withStandIn(t, laterLibrary, func() {
		log := captureLog()
		ctx, cancel := context.WithCancel(t.Context())
		running := kit.Must(kit.Must(inMemory().Connect(t, "a").Job("nightly", kit.Rarely)).Start(ctx, idle))
		cancel()
		is(t, running.Wait(), ticklease.ErrUnsupported)
		kit.Eventually(t, "it is logged", func() bool { return log.HasLine("level=ERROR", "a loop has ended", "name=nightly") })
	})
}
