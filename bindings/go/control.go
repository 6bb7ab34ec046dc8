package ticklease

import (
	"context"

	"ticklease/internal/native"
)

// Holders returns the holder of each held key that starts with prefix, in byte order.
func (c *Client) Holders(ctx context.Context, prefix string) ([]Holder, error) {
	page, err := c.HoldersPage(ctx, prefix, "", 0)
	return page.Items, err
}

// HoldersPage is [Client.Holders] for up to limit keys (0 for all) that sort after after.
func (c *Client) HoldersPage(ctx context.Context, prefix, after string, limit int) (Page[Holder], error) {
	return list[Holder](after, limit, func(after *string, limit int) reply {
		return c.object.call(ctx, native.Holders(prefix, after, limit))
	})
}

// Revoke forbids the renewal of the lease on key, and returns its holder, or nil. The keys are
// free once the holder releases them or they expire. For a permit, give its [Permit.Key].
func (c *Client) Revoke(ctx context.Context, key string) (*Holder, error) {
	return report[*Holder](c.object.call(ctx, native.Revoke(key, false)))
}

// ForceRevoke is [Client.Revoke], and frees the keys at once. The old holder may still be working,
// and only the fence tells it from a new one.
func (c *Client) ForceRevoke(ctx context.Context, key string) (*Holder, error) {
	return report[*Holder](c.object.call(ctx, native.Revoke(key, true)))
}

// Jobs returns the status of each job whose name starts with prefix, in byte order.
func (c *Client) Jobs(ctx context.Context, prefix string) ([]JobStatus, error) {
	page, err := c.JobsPage(ctx, prefix, "", 0)
	return page.Items, err
}

// JobsPage is [Client.Jobs] for up to limit names (0 for all) that sort after after.
func (c *Client) JobsPage(ctx context.Context, prefix, after string, limit int) (Page[JobStatus], error) {
	return list[JobStatus](after, limit, func(after *string, limit int) reply {
		return c.object.call(ctx, native.Jobs(prefix, after, limit))
	})
}

// JobStatus returns the status of the job called name, or nil if the store knows no such job.
func (c *Client) JobStatus(ctx context.Context, name string) (*JobStatus, error) {
	return report[*JobStatus](c.object.call(ctx, native.JobStatusByName(name)))
}

// Pause stops every replica from starting the job's ticks. A running one goes on, and a
// [Client.Trigger] is still served.
func (c *Client) Pause(ctx context.Context, name string) error {
	return c.object.call(ctx, native.Pause(name)).err
}

// PauseWith is [Client.Pause] with a reason or an end. It replaces an earlier pause. Options:
// [WithReason], [WithDuration].
func (c *Client) PauseWith(ctx context.Context, name string, options ...Option) error {
	return withOptions(options, func(settings handle) reply {
		return c.object.call(ctx, native.PauseWith(name, settings))
	}).err
}

// Resume lifts a job's pause. With [WithCatchUp], the ticks that are owed then run.
func (c *Client) Resume(ctx context.Context, name string) error {
	return c.object.call(ctx, native.Resume(name)).err
}

// ResumeSkipping is [Client.Resume], but gives up the ticks that are owed. The history shows them
// as missed.
func (c *Client) ResumeSkipping(ctx context.Context, name string) error {
	return c.object.call(ctx, native.ResumeSkipping(name)).err
}

// Forget clears a job's last claim, so that its current tick can run again. The history stays.
func (c *Client) Forget(ctx context.Context, name string) error {
	return c.object.call(ctx, native.Forget(name)).err
}

// DeleteJob deletes all that is stored of a job that no replica runs any more.
func (c *Client) DeleteJob(ctx context.Context, name string) error {
	return c.object.call(ctx, native.DeleteJob(name)).err
}
