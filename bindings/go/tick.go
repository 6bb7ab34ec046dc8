package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"time"
)

// Tick is one instant of a job's schedule that this replica has won, with a lease on the job's name.
type Tick struct {
	*Lease

	at      time.Time
	attempt int
}

func newTick(lease *Lease) *Tick {
	var (
		at      C.int64_t
		attempt C.uint32_t
	)
	C.ticklease_lease_tick(lease.object.handle, &at, &attempt, nil)
	return &Tick{Lease: lease, at: time.UnixMicro(int64(at)).UTC(), attempt: int(attempt)}
}

// At returns the tick's time in its schedule, in UTC. It is the same for every attempt.
func (t *Tick) At() time.Time { return t.at }

// Attempt counts the grants of this tick, from 1.
func (t *Tick) Attempt() int { return t.attempt }

// Finish ends a tick that was taken by hand. It records failure, or a success if that is nil,
// releases the lease, and reports whether it was still held. A ctx that is already done does not
// cut it short.
func (t *Tick) Finish(ctx context.Context, failure error) (wasHeld bool, err error) {
	r := t.object.end(forCleanup(ctx), holdCalls, finishing(failure))
	return r.flag, r.err
}

// Abandon is [Tick.Finish] for a tick whose result is unknown, or whose work was not begun.
func (t *Tick) Abandon(ctx context.Context) (wasHeld bool, err error) {
	r := t.object.end(forCleanup(ctx), holdCalls, func(f *frame) status {
		return C.ticklease_lease_abandon(f.self, f.cancel, &f.flag, &f.error)
	})
	return r.flag, r.err
}

// finishing is the call that says how the work ended.
func finishing(failure error) function {
	text := cFailure(failure)
	return func(f *frame) status { return C.ticklease_lease_finish(f.self, text, f.cancel, &f.flag, &f.error) }
}
