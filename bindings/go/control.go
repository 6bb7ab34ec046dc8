package ticklease

// #include <ticklease.h>
import "C"

import "context"

// Holders returns the holder of each held key that starts with prefix, in byte order.
func (c *Client) Holders(ctx context.Context, prefix string) ([]Holder, error) {
	page, err := c.HoldersPage(ctx, prefix, "", 0)
	return page.Items, err
}

// HoldersPage is [Client.Holders] for up to limit keys (0 for all) that sort after after.
func (c *Client) HoldersPage(ctx context.Context, prefix, after string, limit int) (Page[Holder], error) {
	return list[Holder](after, limit, func(from C.ticklease_string, count C.size_t) reply {
		return c.object.named(ctx, "the prefix", prefix, func(f *frame, prefix C.ticklease_string) status {
			return C.ticklease_holders(f.self, prefix, from, count, f.cancel, &f.result, &f.error)
		})
	})
}

// Revoke forbids the renewal of the lease on key, and returns its holder, or nil. The keys are
// free once the holder releases them or they expire.
func (c *Client) Revoke(ctx context.Context, key string) (*Holder, error) {
	return c.revoke(ctx, key, false)
}

// ForceRevoke is [Client.Revoke], and frees the keys at once. The old holder may still be working,
// and only the fence tells it from a new one.
func (c *Client) ForceRevoke(ctx context.Context, key string) (*Holder, error) {
	return c.revoke(ctx, key, true)
}

func (c *Client) revoke(ctx context.Context, key string, force C.bool) (*Holder, error) {
	return report[*Holder](c.object.named(ctx, "the key", key, func(f *frame, key C.ticklease_string) status {
		return C.ticklease_revoke(f.self, key, force, f.cancel, &f.result, &f.error)
	}))
}

// Jobs returns the status of each job whose name starts with prefix, in byte order.
func (c *Client) Jobs(ctx context.Context, prefix string) ([]JobStatus, error) {
	page, err := c.JobsPage(ctx, prefix, "", 0)
	return page.Items, err
}

// JobsPage is [Client.Jobs] for up to limit names (0 for all) that sort after after.
func (c *Client) JobsPage(ctx context.Context, prefix, after string, limit int) (Page[JobStatus], error) {
	return list[JobStatus](after, limit, func(from C.ticklease_string, count C.size_t) reply {
		return c.object.named(ctx, "the prefix", prefix, func(f *frame, prefix C.ticklease_string) status {
			return C.ticklease_jobs(f.self, prefix, from, count, f.cancel, &f.result, &f.error)
		})
	})
}

// JobStatus returns the status of the job called name, or nil if the store knows no such job.
func (c *Client) JobStatus(ctx context.Context, name string) (*JobStatus, error) {
	return report[*JobStatus](c.object.named(ctx, "the name", name, func(f *frame, name C.ticklease_string) status {
		return C.ticklease_job_status_by_name(f.self, name, f.cancel, &f.result, &f.error)
	}))
}

// Pause stops every replica from starting the job's ticks. A running one goes on.
func (c *Client) Pause(ctx context.Context, name string) error {
	return c.object.named(ctx, "the name", name, func(f *frame, name C.ticklease_string) status {
		return C.ticklease_pause(f.self, name, f.cancel, &f.error)
	}).err
}

// Resume lifts a job's pause.
func (c *Client) Resume(ctx context.Context, name string) error {
	return c.object.named(ctx, "the name", name, func(f *frame, name C.ticklease_string) status {
		return C.ticklease_resume(f.self, name, f.cancel, &f.error)
	}).err
}

// Forget clears a job's last claim, so that its current tick can run again.
func (c *Client) Forget(ctx context.Context, name string) error {
	return c.object.named(ctx, "the name", name, func(f *frame, name C.ticklease_string) status {
		return C.ticklease_forget(f.self, name, f.cancel, &f.error)
	}).err
}

// DeleteJob deletes all that is stored of a job that no replica runs any more.
func (c *Client) DeleteJob(ctx context.Context, name string) error {
	return c.object.named(ctx, "the name", name, func(f *frame, name C.ticklease_string) status {
		return C.ticklease_delete_job(f.self, name, f.cancel, &f.error)
	}).err
}
