package ticklease

import (
	"context"
	"time"

	"ticklease/internal/native"
)

// TryAcquire takes a lease on key if it is free. Exactly one of the results is not nil.
// Options: [WithTTL], [WithLabel], [WithAutoRenew], [WithMaxHold].
func (c *Client) TryAcquire(ctx context.Context, key string, options ...Option) (*Lease, *Skip, error) {
	return c.TryAcquireAll(ctx, []string{key}, options...)
}

// TryAcquireAll is [Client.TryAcquire] for 1 to 64 keys, of which it takes all or none.
func (c *Client) TryAcquireAll(ctx context.Context, keys []string, options ...Option) (*Lease, *Skip, error) {
	return leaseOf(withOptions(options, func(settings handle) reply {
		return c.object.call(ctx, native.TryAcquire(keys, settings))
	}))
}

func leaseOf(r reply) (*Lease, *Skip, error) {
	if skip, err := skipOf(r); skip != nil || err != nil {
		return nil, skip, err
	}
	return ownLease(r), nil, nil
}

// Acquire waits for a lease on key, through store errors, until ctx ends. The lease outlives ctx.
// Options: those of [Client.TryAcquire], and [WithWait].
func (c *Client) Acquire(ctx context.Context, key string, options ...Option) (*Lease, error) {
	return c.AcquireAll(ctx, []string{key}, options...)
}

// AcquireAll is [Client.Acquire] for 1 to 64 keys, which it takes all at once.
func (c *Client) AcquireAll(ctx context.Context, keys []string, options ...Option) (*Lease, error) {
	return granted(withOptions(options, func(settings handle) reply {
		return c.object.waitForKeys(ctx, native.Acquire(keys, settings))
	}))
}

// granted is for a wait, which has no skip.
func granted(r reply) (*Lease, error) {
	switch {
	case r.err != nil:
		return nil, r.err
	case r.Status != native.StatusOK:
		return nil, r.unexpected()
	}
	return ownLease(r), nil
}

// Renew extends a lease that was [Lease.Detach]ed, by its own TTL from now.
func (c *Client) Renew(ctx context.Context, token string) error {
	return c.RenewFor(ctx, token, 0)
}

// RenewFor sets a detached lease to expire ttl from now. 0 means its own TTL.
func (c *Client) RenewFor(ctx context.Context, token string, ttl time.Duration) error {
	return c.object.call(ctx, native.Renew(token, ttl.Seconds())).err
}

// Release releases a detached lease, and reports whether it was held. Nothing tells the process
// that works under it, so only the fence protects that one's writes.
func (c *Client) Release(ctx context.Context, token string) (wasHeld bool, err error) {
	return c.object.call(forCleanup(ctx), native.Release(token)).flag()
}
