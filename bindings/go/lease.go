package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"log/slog"
	"runtime"
	"time"
)

// Lease is the right to 1 to 64 keys, for a time. It is renewed in the background until it is
// released. Nothing stops work under a plain lease when it is lost: give that work [Lease.Context].
//
// The garbage collector never releases a lease, as the work may still be running. One that is
// collected while it is held logs a warning, is no longer renewed, and expires.
type Lease struct {
	object         object
	lost, stopping signal
}

// ownLease wraps a lease that the caller must end.
func ownLease(r reply) *Lease { return newLease(r, collectLease) }

// lentLease wraps a task's work. The task ends that lease, and a leader's outlives the work.
func lentLease(r reply) *Lease { return newLease(r, free) }

func newLease(r reply, dispose func(handle)) *Lease {
	lease := &Lease{object: r.object()}
	runtime.AddCleanup(lease, dispose, r.handle)
	return lease
}

func collectLease(h handle) {
	defer free(h)
	// Outside a task this is the opposite of is_held, and cheaper on a lease that has ended.
	if !C.ticklease_lease_is_cancelled(h) {
		C.ticklease_lease_let_expire(h, nil, nil)
		key := (&Lease{object: object{handle: h}}).Key()
		logOwn(slog.LevelWarn, "a lease was collected without a release, and is left to expire", "key", key)
	}
}

// text returns what a function gives that cannot fail on a live handle.
func (o *object) text(call function) []byte {
	if r := o.brief(call); r.handle != 0 {
		return takeBytes(r.handle)
	}
	return nil
}

// ID returns the lease's random id, in hex.
func (l *Lease) ID() string {
	return string(l.object.text(func(f *frame) status { return C.ticklease_lease_id(f.self, &f.result, &f.error) }))
}

// Fence returns a number greater than every earlier fence of each of the lease's keys. It fits in
// 53 bits. Have the system that you write to refuse a smaller one than it has seen.
func (l *Lease) Fence() uint64 {
	defer runtime.KeepAlive(l)
	var fence C.uint64_t
	C.ticklease_lease_fence(l.object.handle, &fence, nil)
	return uint64(fence)
}

// Key returns the first key. For a tick, that is its job's name.
func (l *Lease) Key() string {
	return string(l.object.text(func(f *frame) status { return C.ticklease_lease_key(f.self, &f.result, &f.error) }))
}

// Keys returns all the keys.
func (l *Lease) Keys() []string {
	keys, _ := report[[]string](l.object.brief(func(f *frame) status {
		return C.ticklease_lease_keys(f.self, &f.result, &f.error)
	}))
	return keys
}

// IsHeld reports whether the lease is held, by this host's clock. Once false, it stays false.
func (l *Lease) IsHeld() bool {
	defer runtime.KeepAlive(l)
	return bool(C.ticklease_lease_is_held(l.object.handle))
}

// EnsureHeld returns nil if the lease is held, or else an [ErrLeaseLost] that names the cause.
func (l *Lease) EnsureHeld() error {
	return l.object.invoke(0, func(f *frame) status { return C.ticklease_lease_ensure_held(f.self, &f.error) }).err
}

// Remaining returns the time until the deadline, by which work must have stopped unless a renewal
// moves it.
func (l *Lease) Remaining() time.Duration {
	defer runtime.KeepAlive(l)
	var seconds C.double
	C.ticklease_lease_remaining(l.object.handle, &seconds, nil)
	return time.Duration(float64(seconds) * float64(time.Second))
}

// Renew extends the lease by its TTL from now. It is needed only after WithAutoRenew(false).
func (l *Lease) Renew(ctx context.Context) error { return l.RenewFor(ctx, 0) }

// RenewFor is [Lease.Renew] with a new TTL, which may be shorter. 0 keeps the TTL.
func (l *Lease) RenewFor(ctx context.Context, ttl time.Duration) error {
	return l.object.block(ctx, holdCalls, func(f *frame) status {
		return C.ticklease_lease_renew(f.self, C.double(ttl.Seconds()), f.cancel, &f.error)
	}).err
}

// Checkpoint returns what a holder of the first key last saved, or nil if there is nothing.
func (l *Lease) Checkpoint() []byte {
	return l.object.text(func(f *frame) status { return C.ticklease_lease_checkpoint(f.self, &f.result, &f.error) })
}

// SaveCheckpoint saves up to 64 KiB for the first key's next holders. After a loss it saves
// nothing, and fails with [ErrLeaseLost].
func (l *Lease) SaveCheckpoint(ctx context.Context, checkpoint []byte) error {
	bytes, length := cBytes(checkpoint)
	return l.object.block(ctx, storeCalls, func(f *frame) status {
		return C.ticklease_lease_save_checkpoint(f.self, bytes, length, f.cancel, &f.error)
	}).err
}

// ClearCheckpoint deletes the checkpoint, which otherwise stays in the store for good.
func (l *Lease) ClearCheckpoint(ctx context.Context) error {
	return l.object.block(ctx, storeCalls, func(f *frame) status {
		return C.ticklease_lease_clear_checkpoint(f.self, f.cancel, &f.error)
	}).err
}

// Release frees the keys, and reports whether the lease was still held. For a tick it records a
// success. A second call does no harm, and a ctx that is already done does not cut it short.
func (l *Lease) Release(ctx context.Context) (wasHeld bool, err error) {
	r := l.object.quick(forCleanup(ctx), func(f *frame) status {
		return C.ticklease_lease_release(f.self, f.cancel, &f.flag, &f.error)
	}, func(f *frame, queue handle, tag C.uint64_t) status {
		return C.ticklease_lease_release_async(f.self, f.cancel, queue, tag, &f.error)
	})
	return r.flag, r.err
}

// Detach turns the lease into a token for [Client.Renew] and [Client.Release], in any process.
// This one stops renewing it.
func (l *Lease) Detach() (token string, err error) {
	r := l.object.brief(func(f *frame) status { return C.ticklease_lease_detach(f.self, &f.result, &f.error) })
	if r.err != nil {
		return "", r.err
	}
	return string(takeBytes(r.handle)), nil
}

// LetExpire stops renewing without releasing, for when the work may still be running. It reports
// whether the lease was held.
func (l *Lease) LetExpire() (wasHeld bool) {
	return l.object.brief(func(f *frame) status { return C.ticklease_lease_let_expire(f.self, &f.flag, &f.error) }).flag
}
