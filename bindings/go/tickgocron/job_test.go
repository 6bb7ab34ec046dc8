package tickgocron_test

import (
	"testing"
	"time"

	"github.com/go-co-op/gocron/v2"

	"ticklease"
	kit "ticklease/internal/testkit"
	"ticklease/tickgocron"
)

func TestNewJobHasTheRunsOfGocronInItsLocation(t *testing.T) {
	t.Parallel()
	const crontab = "0 5 */2 * WED"
	tokyo := kit.Must(time.LoadLocation("Asia/Tokyo"))
	scheduler := kit.Must(gocron.NewScheduler(gocron.WithLocation(tokyo)))
	defer func() { _ = scheduler.Shutdown() }()
	entry := kit.Must(scheduler.NewJob(gocron.CronJob(crontab, false), gocron.NewTask(func() {})))
	scheduler.Start()
	var runs []time.Time
	kit.Eventually(t, "gocron plans its runs", func() bool {
		runs, _ = entry.NextRuns(30)
		return len(runs) == 30
	})
	job := kit.Must(tickgocron.NewJob(kit.NewSpace().Connect(t, "a"), "j", crontab, ticklease.WithLocation(tokyo)))
	for index, tick := range kit.Must(job.Ticks(t.Context(), runs[0].Add(-time.Second), len(runs))) {
		kit.Equal(t, tick.Unix(), runs[index].Unix())
	}
}
