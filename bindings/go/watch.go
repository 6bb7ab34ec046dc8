package ticklease

import (
	"context"
	"sync"
	"time"

	"ticklease/internal/native"
)

// leaseEvent is a channel that an event closes. Nothing is watched until the channel is asked for.
type leaseEvent struct {
	once  sync.Once
	fired chan struct{}
}

func (e *leaseEvent) watch(l *Lease, isDue func() bool, wait native.Call) <-chan struct{} {
	e.once.Do(func() {
		e.fired = make(chan struct{})
		l.object.submit(wait, &queuedCall{
			onReply:    func(reply) { close(e.fired) },
			isDue:      isDue,
			pacedUntil: time.Now(),
		})
	})
	return e.fired
}

// Lost returns a channel that is closed once the lease is not held: lost, released or detached.
// From the first call until then, the lease is not collected.
func (l *Lease) Lost() <-chan struct{} {
	return l.lost.watch(l, func() bool { return !l.IsHeld() }, native.LeaseWaitLost(forever))
}

// Stopping returns a channel that is closed once the work should wind up: its loop was asked to
// stop and the grace is running, or the lease is not held.
func (l *Lease) Stopping() <-chan struct{} {
	return l.stopping.watch(l, l.IsStopping, native.LeaseWaitStopping(forever))
}

// IsStopping reports whether the work should wind up, as [Lease.Stopping] tells.
func (l *Lease) IsStopping() bool {
	return l.object.is(native.LeaseIsStopping)
}

// IsCancelled reports whether the work must end now, as [Lease.Context] tells.
func (l *Lease) IsCancelled() bool {
	return l.object.is(native.LeaseIsCancelled)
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
	watch := &queuedCall{
		onReply: func(reply) {
			if ctx.Err() == nil {
				// Cancelling calls the methods of parent, which may be the caller's own and slow.
				go cancelWith(l.whyCancelled())
			}
		},
		isDue:      func() bool { return ctx.Err() != nil || l.IsCancelled() },
		pacedUntil: time.Now(),
	}
	l.object.submit(native.LeaseWaitCancelled(forever), watch)
	context.AfterFunc(ctx, watch.cancel)
	return ctx, func() { cancelWith(nil) }
}

func (l *Lease) whyCancelled() error {
	if err := l.EnsureHeld(); err != nil {
		return err
	}
	return &Error{Kind: ErrCancelled, Message: "the work was stopped, and its grace is over"}
}
