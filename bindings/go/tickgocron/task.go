package tickgocron

import (
	"context"

	"github.com/go-co-op/gocron/v2"

	"ticklease"
	"ticklease/internal/echo"
)

// Task returns a [gocron.Task] that calls [ticklease.Job.RunOwed], for a scheduler with no locker.
// So a firing also runs the ticks that are owed and the runs that were requested. gocron does not
// pass the fire time, so give job the same schedule and zone.
//
// The work's context is cancelled if the lease is lost, or when gocron shuts down. An error is
// logged and returned to gocron. To gocron, a firing that this replica does not win is a success.
func Task(job *ticklease.Job, work ticklease.Work) gocron.Task {
	return gocron.NewTask(func(ctx context.Context) error {
		_, _, err := job.RunOwed(ctx, work)
		if err != nil && ctx.Err() == nil {
			ticklease.Logger().ErrorContext(ctx, "ticklease: the job did not succeed", "job", job.Name(), "error", echo.CutError(err))
		}
		return err
	})
}
