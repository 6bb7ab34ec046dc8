package ticklease

import (
	"context"
	"time"

	"ticklease/internal/native"
)

// Trigger asks for a run of the job called name, and does not wait for it. Any replica's loop or
// [Job.RunOwed] serves the request, also while the job is paused. It stays until it succeeds or is
// out of attempts. Options: [WithAt], [WithUntil], [WithAgain], [WithDryRun], [WithID].
//
// Without [WithAt] it is one extra run, for the time of the request. With it, a tick is requested
// only if the history shows that it failed or was missed. If none is left, Requested is empty and
// there is no error.
func (c *Client) Trigger(ctx context.Context, name string, options ...Option) (Triggered, error) {
	micros, others := map[string]int64{}, make([]Option, 0, len(options))
	for _, option := range options {
		var err error
		if at, isTime := option.value.(time.Time); !isTime {
			others = append(others, option)
		} else if micros[option.name], err = timeMicros(option.name, at); err != nil {
			return Triggered{}, err
		}
	}
	return report[Triggered](withOptions(others, func(settings handle) reply {
		return c.object.call(ctx, native.Trigger(name, micros["at"], micros["until"], settings))
	}))
}

// CancelTriggers withdraws the job's requests, and returns how many runs they had left. One that is
// running goes on.
func (c *Client) CancelTriggers(ctx context.Context, name string) (runs int, err error) {
	return report[int](c.object.call(ctx, native.CancelTriggers(name)))
}

// Trigger is [Client.Trigger] for this job.
func (j *Job) Trigger(ctx context.Context, options ...Option) (Triggered, error) {
	return j.client.Trigger(ctx, j.name, options...)
}

// CancelTriggers is [Client.CancelTriggers] for this job.
func (j *Job) CancelTriggers(ctx context.Context) (runs int, err error) {
	return j.client.CancelTriggers(ctx, j.name)
}
