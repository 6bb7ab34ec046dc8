// Package tickcron makes the entries of robfig/cron v3 run once per tick across replicas.
//
// cron does not pass the fire time, so each entry needs a [ticklease.Job] of its own, with the same
// schedule, which [NewJob] makes. Mind the zone: cron's default is the host's, and ticklease's is UTC.
package tickcron

import (
	"context"

	"github.com/robfig/cron/v3"

	"ticklease"
	"ticklease/internal/echo"
)

// NewJob returns the job for an entry with this spec, which it reads as cron does. Give it the
// scheduler's zone with [ticklease.WithLocation].
//
// A job from [ticklease.Client.Job] keeps its own reading, here as everywhere: its text need not be
// the entry's.
func NewJob(client *ticklease.Client, name, spec string, options ...ticklease.Option) (*ticklease.Job, error) {
	options = append([]ticklease.Option{ticklease.WithDialect("robfig")}, options...)
	return client.Job(name, ticklease.Cron(spec), options...)
}

// Job returns a [cron.Job] that calls [ticklease.Job.RunOwed] and logs its errors. So a firing also
// runs the ticks that are owed and the runs that were requested. The work's context is cancelled
// if the lease is lost.
func Job(job *ticklease.Job, work ticklease.Work) cron.Job {
	return cron.FuncJob(func() {
		if _, _, err := job.RunOwed(context.Background(), work); err != nil {
			ticklease.Logger().Error("ticklease: the job did not succeed", "job", job.Name(), "error", echo.CutError(err))
		}
	})
}

// Wrapper runs an existing [cron.Job] only on the replica that wins the tick. A panic is recorded
// as a failure, and goes on up. A cron.Job has no context, so it goes on if the lease is lost.
// It is run once for each tick that is owed or requested, and is not told which: for that, use [Job].
//
// Wrap one entry with it, by [cron.NewChain]. Under [cron.WithChain], all entries would compete
// for the ticks of the one job.
func Wrapper(job *ticklease.Job) cron.JobWrapper {
	return func(inner cron.Job) cron.Job {
		return Job(job, func(context.Context, *ticklease.Tick) error {
			inner.Run()
			return nil
		})
	}
}
