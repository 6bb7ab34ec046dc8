package ticklease

/*
#include <ticklease.h>

// An array made in Go would have to be pinned and checked, which costs more than the call.
static ticklease_status try_acquire_one(ticklease_client client, ticklease_string key, ticklease_options options,
		ticklease_cancel cancel, ticklease_lease *lease, ticklease_error *error) {
	return ticklease_try_acquire(client, &key, 1, options, cancel, lease, error);
}

static ticklease_status try_acquire_one_async(ticklease_client client, ticklease_string key, ticklease_options options,
		ticklease_cancel cancel, ticklease_queue queue, uint64_t tag, ticklease_error *error) {
	return ticklease_try_acquire_async(client, &key, 1, options, cancel, queue, tag, error);
}
*/
import "C"

import (
	"context"
	"runtime"
	"time"
)

// TryAcquire takes a lease on key if it is free. Exactly one of the results is not nil.
// Options: [WithTTL], [WithLabel], [WithAutoRenew], [WithMaxHold].
func (c *Client) TryAcquire(ctx context.Context, key string, options ...Option) (*Lease, *Skip, error) {
	settings, err := cOptions(options)
	if err != nil {
		return nil, nil, err
	}
	defer freeOptions(settings)
	text, err := cString("the key", key)
	if err != nil {
		return nil, nil, err
	}
	return leaseOf(c.object.quick(ctx, func(f *frame) status {
		return C.try_acquire_one(f.self, text, settings, f.cancel, &f.result, &f.error)
	}, func(f *frame, queue handle, tag C.uint64_t) status {
		return C.try_acquire_one_async(f.self, text, settings, f.cancel, queue, tag, &f.error)
	}))
}

// TryAcquireAll is [Client.TryAcquire] for 1 to 64 keys, of which it takes all or none.
func (c *Client) TryAcquireAll(ctx context.Context, keys []string, options ...Option) (*Lease, *Skip, error) {
	return leaseOf(withKeys(keys, options, func(array *C.ticklease_string, count C.size_t, settings handle) reply {
		return c.object.block(ctx, storeCalls, func(f *frame) status {
			return C.ticklease_try_acquire(f.self, array, count, settings, f.cancel, &f.result, &f.error)
		})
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
	r := withKeys(keys, options, func(array *C.ticklease_string, count C.size_t, settings handle) reply {
		start := func(f *frame, queue handle, tag C.uint64_t) status {
			return C.ticklease_acquire_async(f.self, array, count, settings, f.cancel, queue, tag, &f.error)
		}
		// A blocked thread would stop the clock that the holder, or ctx, may be waiting on.
		if inBubble() {
			return c.object.awaitCall(ctx, start)
		}
		return c.object.awaitSoon(ctx, func(f *frame) status {
			return C.ticklease_acquire(f.self, array, count, settings, f.cancel, &f.result, &f.error)
		}, start)
	})
	return granted(r)
}

// granted is for a wait, which has no skip.
func granted(r reply) (*Lease, error) {
	switch {
	case r.err != nil:
		return nil, r.err
	case r.status != C.TICKLEASE_OK:
		return nil, r.unexpected()
	}
	return ownLease(r), nil
}

func withKeys(keys []string, options []Option, call func(*C.ticklease_string, C.size_t, handle) reply) reply {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	array, err := cKeys(keys, &pinner)
	if err != nil {
		return reply{err: err}
	}
	settings, err := cOptions(options)
	if err != nil {
		return reply{err: err}
	}
	defer freeOptions(settings)
	return call(array, C.size_t(len(keys)), settings)
}

// Renew extends a lease that was [Lease.Detach]ed, by its own TTL from now.
func (c *Client) Renew(ctx context.Context, token string) error {
	return c.RenewFor(ctx, token, 0)
}

// RenewFor sets a detached lease to expire ttl from now. 0 means its own TTL.
func (c *Client) RenewFor(ctx context.Context, token string, ttl time.Duration) error {
	text, err := cString("the token", token)
	if err != nil {
		return err
	}
	return c.object.block(ctx, holdCalls, func(f *frame) status {
		return C.ticklease_renew(f.self, text, C.double(ttl.Seconds()), f.cancel, &f.error)
	}).err
}

// Release releases a detached lease, and reports whether it was held. Nothing tells the process
// that works under it, so only the fence protects that one's writes.
func (c *Client) Release(ctx context.Context, token string) (wasHeld bool, err error) {
	text, err := cString("the token", token)
	if err != nil {
		return false, err
	}
	r := c.object.end(forCleanup(ctx), holdCalls, func(f *frame) status {
		return C.ticklease_release(f.self, text, f.cancel, &f.flag, &f.error)
	})
	return r.flag, r.err
}
