package ticklease

import (
	"context"
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"ticklease/internal/native"
)

// Lease is the right to 1 to 64 keys, for a time. It is renewed in the background until it is
// released. Nothing stops work under a plain lease when it is lost: give that work [Lease.Context].
//
// The garbage collector never releases a lease, as the work may still be running. One that is
// collected while it is held logs a warning, is no longer renewed, and expires.
type Lease struct {
	object         object
	lost, stopping leaseEvent
	isHandingOver  atomic.Bool // Only for a tick.
}

// ownLease wraps a lease that the caller must end.
func ownLease(r reply) *Lease { return newLease(r, collectLease) }

// taskLease wraps a task's work. The task ends that lease, and a leader's outlives the work.
func taskLease(r reply) *Lease { return newLease(r, free) }

func newLease(r reply, dispose func(handle)) *Lease {
	lease := &Lease{object: r.object()}
	runtime.AddCleanup(lease, dispose, r.Handle)
	return lease
}

func collectLease(h handle) {
	defer free(h)
	// Outside a task this is the opposite of is_held, and cheaper on a lease that has ended.
	if !native.LeaseIsCancelled(h) {
		native.LeaseLetExpire(h)
		key, _ := native.LeaseKey(h)
		logOwn(slog.LevelWarn, "a lease was collected without a release, and is left to expire", "key", string(key))
	}
}

// ID returns the lease's random id, in hex.
func (l *Lease) ID() string {
	id, _ := get(&l.object, native.LeaseID)
	return string(id)
}

// Fence returns a number greater than every earlier fence of each of the lease's keys. It fits in
// 53 bits. Have the system that you write to refuse a smaller one than it has seen.
func (l *Lease) Fence() uint64 {
	fence, _ := get(&l.object, native.LeaseFence)
	return fence
}

// Key returns the first key. For a tick, that is its job's name.
func (l *Lease) Key() string {
	key, _ := get(&l.object, native.LeaseKey)
	return string(key)
}

// Keys returns all the keys.
func (l *Lease) Keys() []string {
	json, _ := get(&l.object, native.LeaseKeys)
	keys, _ := decode[[]string](json)
	return keys
}

// IsHeld reports whether the lease is held, by this host's clock. Once false, it stays false.
func (l *Lease) IsHeld() bool {
	return l.object.is(native.LeaseIsHeld)
}

// EnsureHeld returns nil if the lease is held, or else an [ErrLeaseLost] that names the cause.
func (l *Lease) EnsureHeld() error {
	defer runtime.KeepAlive(l)
	return errorOf(native.LeaseEnsureHeld(l.object.handle))
}

// Remaining returns the time until the deadline, by which work must have stopped unless a renewal
// moves it.
func (l *Lease) Remaining() time.Duration {
	seconds, _ := get(&l.object, native.LeaseRemaining)
	return time.Duration(seconds * float64(time.Second))
}

// Renew extends the lease by its TTL from now. It is needed only after WithAutoRenew(false).
func (l *Lease) Renew(ctx context.Context) error { return l.RenewFor(ctx, 0) }

// RenewFor is [Lease.Renew] with a new TTL, which may be shorter. 0 keeps the TTL.
func (l *Lease) RenewFor(ctx context.Context, ttl time.Duration) error {
	return l.object.call(ctx, native.LeaseRenew(ttl.Seconds())).err
}

// Checkpoint returns what a holder of the first key last saved, or nil if there is nothing.
func (l *Lease) Checkpoint() []byte {
	checkpoint, _ := get(&l.object, native.LeaseCheckpoint)
	return checkpoint
}

// SaveCheckpoint saves up to 64 KiB for the first key's next holders. After a loss it saves
// nothing, and fails with [ErrLeaseLost].
func (l *Lease) SaveCheckpoint(ctx context.Context, checkpoint []byte) error {
	return l.object.call(ctx, native.LeaseSaveCheckpoint(checkpoint)).err
}

// ClearCheckpoint deletes the checkpoint, which otherwise stays in the store for good.
func (l *Lease) ClearCheckpoint(ctx context.Context) error {
	return l.object.call(ctx, native.LeaseClearCheckpoint()).err
}

// Release frees the keys, and reports whether the lease was still held. For a tick it records a
// success. A second call does no harm, and a ctx that is already done does not cut it short.
func (l *Lease) Release(ctx context.Context) (wasHeld bool, err error) {
	return l.object.call(forCleanup(ctx), native.LeaseRelease()).flag()
}

// Detach turns the lease into a token for [Client.Renew] and [Client.Release], in any process.
// This one stops renewing it.
func (l *Lease) Detach() (token string, err error) {
	text, err := get(&l.object, native.LeaseDetach)
	return string(text), err
}

// LetExpire stops renewing without releasing, for when the work may still be running. It reports
// whether the lease was held.
func (l *Lease) LetExpire() (wasHeld bool) {
	wasHeld, _ = get(&l.object, native.LeaseLetExpire)
	return wasHeld
}
