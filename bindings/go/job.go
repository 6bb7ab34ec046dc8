package ticklease

import (
	"cmp"
	"context"
	"time"

	"ticklease/internal/native"
)

// Job is a name with a schedule. Each of its ticks is granted to one replica.
type Job struct {
	object *object
	client *Client
	name   string
}

// Work is what runs under a tick. Its error is recorded as the tick's failure. It must return soon
// after ctx is cancelled; see [Lease.Context] for the causes. The tick ends when it returns.
type Work func(ctx context.Context, tick *Tick) error

func (work Work) underLease(ctx context.Context, lease *Lease) error {
	return work(ctx, newTick(lease))
}

// Job returns the job called name. It makes no store call. Options: [WithTZ], [WithLocation],
// [WithDialect], [WithOffset], [WithSpread], [WithEarly], [WithLate], [WithCatchUp], [WithAttempts],
// [WithRetryDelay], [WithCheckpointPerTick], [WithHistory], [WithRunOnStart], [WithGrace], [WithTTL],
// [WithMaxHold], [WithLabel], [WithLimit].
func (c *Client) Job(name string, schedule Schedule, options ...Option) (*Job, error) {
	options = append([]Option{schedule.option}, options...)
	job, err := c.newNamed(name, options, native.JobNew)
	if err != nil {
		return nil, err
	}
	return &Job{object: job, client: c, name: name}, nil
}

// Name returns the job's name.
func (j *Job) Name() string { return j.name }

// Ticks returns the first count ticks (up to 100,000) after after, in UTC. The zero time stands for
// the store's present. It makes no store call.
func (j *Job) Ticks(ctx context.Context, after time.Time, count int) (_ []time.Time, err error) {
	var micros int64
	if !after.IsZero() {
		micros, err = timeMicros("after", after)
	}
	if err := cmp.Or(err, checkNotNegative("count", count)); err != nil {
		return nil, err
	}
	return report[[]time.Time](j.object.call(ctx, native.JobTicks(micros, count)))
}

// Start calls work for each tick that this replica wins, in the background. Failures, panics, lost
// leases and store errors are logged, and the loop goes on.
//
// The loop stops, as by [Running.Stop], when ctx ends or the client is closed. The work's context
// has the values of ctx, and is cancelled only after the grace.
func (j *Job) Start(ctx context.Context, work Work) (*Running, error) {
	if work == nil {
		return nil, errNoWork()
	}
	return j.object.startLoop(ctx, j.name, work.underLease, native.JobStart())
}

// Run is [Job.Start] followed by [Running.Wait]. After a clean stop it returns nil.
func (j *Job) Run(ctx context.Context, work Work) error {
	running, err := j.Start(ctx, work)
	if err != nil {
		return err
	}
	return running.Wait()
}

// TryTick takes the current tick by hand. Exactly one of the results is not nil. End the tick with
// [Tick.Finish], and give its work [Lease.Context].
func (j *Job) TryTick(ctx context.Context) (*Tick, *Skip, error) { return j.tryTick(ctx, 0) }

// TryTickAt is [Job.TryTick] for the tick at or before at.
func (j *Job) TryTickAt(ctx context.Context, at time.Time) (*Tick, *Skip, error) {
	micros, err := fireTimeMicros(at)
	if err != nil {
		return nil, nil, err
	}
	return j.tryTick(ctx, micros)
}

func (j *Job) tryTick(ctx context.Context, at int64) (*Tick, *Skip, error) {
	return tickOf(j.object.call(ctx, native.JobTryTick(at)))
}

// ForceTick is [Job.TryTick] even if the tick has run or the job is paused. A held key still skips.
func (j *Job) ForceTick(ctx context.Context) (*Tick, *Skip, error) {
	return tickOf(j.object.call(ctx, native.JobForceTick()))
}

// WaitTick waits, through store errors, until this replica wins a tick or ctx ends.
func (j *Job) WaitTick(ctx context.Context) (*Tick, error) {
	lease, err := granted(j.object.wait(ctx, native.JobWaitTick()))
	if err != nil {
		return nil, err
	}
	return newTick(lease), nil
}

func tickOf(r reply) (*Tick, *Skip, error) {
	if skip, err := skipOf(r); skip != nil || err != nil {
		return nil, skip, err
	}
	return newTick(ownLease(r)), nil, nil
}

// Status returns what the store has of the job.
func (j *Job) Status(ctx context.Context) (JobStatus, error) {
	return report[JobStatus](j.object.call(ctx, native.JobStatus()))
}

// Pause is [Client.Pause] for this job.
func (j *Job) Pause(ctx context.Context) error { return j.client.Pause(ctx, j.name) }

// PauseWith is [Client.PauseWith] for this job.
func (j *Job) PauseWith(ctx context.Context, options ...Option) error {
	return j.client.PauseWith(ctx, j.name, options...)
}

// Resume is [Client.Resume] for this job.
func (j *Job) Resume(ctx context.Context) error { return j.client.Resume(ctx, j.name) }

// ResumeSkipping is [Client.ResumeSkipping] for this job.
func (j *Job) ResumeSkipping(ctx context.Context) error { return j.client.ResumeSkipping(ctx, j.name) }

// Forget is [Client.Forget] for this job.
func (j *Job) Forget(ctx context.Context) error { return j.client.Forget(ctx, j.name) }
