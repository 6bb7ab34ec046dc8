package ticklease

import (
	"context"
	"time"

	"ticklease/internal/native"
)

// Tick is one instant of a job's schedule that this replica has won, with a lease on the job's name.
type Tick struct {
	*Lease

	at      time.Time
	attempt int
}

func newTick(lease *Lease) *Tick {
	at, attempt, _ := native.LeaseTick(lease.object.handle)
	return &Tick{Lease: lease, at: time.UnixMicro(at).UTC(), attempt: int(attempt)}
}

// At returns the tick's time in its schedule, in UTC. It is the same for every attempt.
func (t *Tick) At() time.Time { return t.at }

// Attempt counts the grants of this tick, from 1.
func (t *Tick) Attempt() int { return t.attempt }

// Finish ends a tick that was taken by hand. It records failure, or a success if that is nil,
// releases the lease, and reports whether it was still held. A ctx that is already done does not
// cut it short.
func (t *Tick) Finish(ctx context.Context, failure error) (wasHeld bool, err error) {
	return t.object.call(forCleanup(ctx), native.LeaseFinish(failureText(failure))).flag()
}

// Abandon is [Tick.Finish] for a tick whose result is unknown, or whose work was not begun.
func (t *Tick) Abandon(ctx context.Context) (wasHeld bool, err error) {
	return t.object.call(forCleanup(ctx), native.LeaseAbandon()).flag()
}
