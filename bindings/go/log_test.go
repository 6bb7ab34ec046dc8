package ticklease_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func TestARecordsFieldsAreAttributesInOrderAndNotInItsMessage(t *testing.T) {
	inOwnProcess(t, func() {
		var log kit.Output
		ticklease.SetLogger(slog.New(slog.NewJSONHandler(&log, nil)))
		job := kit.Must(inMemory().Connect(t, "a").Job(`the "nightly" one`, kit.Rarely))
		var tickAt string
		var fence uint64
		_, _ = job.TryRun(t.Context(), func(_ context.Context, tick *ticklease.Tick) error {
			tickAt, fence = tick.At().UTC().Format(time.RFC3339), tick.Fence()
			return errors.New("disk\nfull")
		})
		subject := fmt.Sprintf(`"job":"the \"nightly\" one","tick":%q`, tickAt)
		kit.Eventually(t, "the failure is logged", func() bool { return log.HasLine("tick failed") })
		contains(t, log.String(), `"msg":"ticklease: tick failed",`+subject+`,"outcome":"failure","error":"disk\nfull"}`)
		contains(t, log.String(), fmt.Sprintf(`"msg":"ticklease: tick granted",%s,"attempt":1,"cause":"schedule","fence":%d}`, subject, fence))
	})
}

func TestAHugeFailureIsCutInItsAttribute(t *testing.T) {
	inOwnProcess(t, func() {
		log := captureLog()
		job := kit.Must(inMemory().Connect(t, "a").Job("j", kit.Rarely))
		_, _ = job.TryRun(t.Context(), func(context.Context, *ticklease.Tick) error {
			return errors.New(strings.Repeat("é", 1<<20))
		})
		kit.Eventually(t, "it is logged", func() bool { return log.HasLine("tick failed", "job=j", "éé") })
		kit.Equal(t, len(log.String()) < 10_000, true)
	})
}
