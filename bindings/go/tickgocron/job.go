package tickgocron

import "ticklease"

// NewJob returns the job for a gocron.CronJob with this crontab, which it reads as gocron does. Give
// it the scheduler's zone with [ticklease.WithLocation].
//
// A job from [ticklease.Client.Job] keeps its own reading, in a [Locker] or a [Task] as everywhere:
// its text need not be gocron's.
func NewJob(client *ticklease.Client, name, crontab string, options ...ticklease.Option) (*ticklease.Job, error) {
	options = append([]ticklease.Option{ticklease.WithDialect("robfig")}, options...)
	return client.Job(name, ticklease.Cron(crontab), options...)
}
