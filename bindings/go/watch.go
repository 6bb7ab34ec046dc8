package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// signal is a channel that an event closes. Nothing is watched until the channel is asked for.
type signal struct {
	once  sync.Once
	fired chan struct{}
}

func (s *signal) watch(l *Lease, isDue func() bool, start submission) <-chan struct{} {
	s.once.Do(func() {
		s.fired = make(chan struct{})
		l.object.submit(0, start, &wait{
			handle:     func(reply) { close(s.fired) },
			isDue:      isDue,
			pacedUntil: time.Now(),
		})
	})
	return s.fired
}

// Lost returns a channel that is closed once the lease is not held: lost, released or detached.
// From the first call until then, the lease is not collected.
func (l *Lease) Lost() <-chan struct{} {
	return l.lost.watch(l, func() bool { return !l.IsHeld() }, func(f *frame, queue handle, tag C.uint64_t) status {
		return C.ticklease_lease_wait_lost_async(f.self, 0, queue, tag, &f.error)
	})
}

// Stopping returns a channel that is closed once the work should wind up: its loop was asked to
// stop and the grace is running, or the lease is not held.
func (l *Lease) Stopping() <-chan struct{} {
	return l.stopping.watch(l, l.IsStopping, func(f *frame, queue handle, tag C.uint64_t) status {
		return C.ticklease_lease_wait_stopping_async(f.self, 0, queue, tag, &f.error)
	})
}

// IsStopping reports whether the work should wind up, as [Lease.Stopping] tells.
func (l *Lease) IsStopping() bool {
	defer runtime.KeepAlive(l)
	return bool(C.ticklease_lease_is_stopping(l.object.handle))
}

// IsCancelled reports whether the work must end now, as [Lease.Context] tells.
func (l *Lease) IsCancelled() bool {
	defer runtime.KeepAlive(l)
	return bool(C.ticklease_lease_is_cancelled(l.object.handle))
}

// Context returns a child of parent for work under the lease. It is cancelled once the lease is
// not held, and [context.Cause] is then an [ErrLeaseLost]; or when a stop's grace is over, with an
// [ErrCancelled]. The work of a job or an election is given such a context already.
//
// Call cancel when the work has ended. That does not release the lease.
func (l *Lease) Context(parent context.Context) (ctx context.Context, cancel context.CancelFunc) {
	ctx, cancelWith := context.WithCancelCause(parent)
	if l.IsCancelled() {
		cancelWith(l.whyCancelled())
		return ctx, func() {}
	}
	unwatch := C.ticklease_cancel_new()
	l.object.submit(unwatch, func(f *frame, queue handle, tag C.uint64_t) status {
		return C.ticklease_lease_wait_cancelled_async(f.self, f.cancel, queue, tag, &f.error)
	}, &wait{
		handle: func(reply) {
			if ctx.Err() == nil {
				// Cancelling calls the methods of parent, which may be the caller's own and slow.
				go cancelWith(l.whyCancelled())
			}
			free(unwatch)
		},
		isDue:      func() bool { return ctx.Err() != nil || l.IsCancelled() },
		pacedUntil: time.Now(),
	})
	context.AfterFunc(ctx, func() { trigger(unwatch) })
	return ctx, func() { cancelWith(nil) }
}

func (l *Lease) whyCancelled() error {
	if err := l.EnsureHeld(); err != nil {
		return err
	}
	return &Error{Kind: ErrCancelled, Message: "the work was stopped, and its grace is over"}
}
