package ticklease

import (
	"context"
	"runtime"
	"time"

	"ticklease/internal/native"
)

// Tick is one instant of a job's schedule that this replica has won, with a lease on the job's name.
type Tick struct {
	*Lease

	at      time.Time
	attempt int
}

// Cause is why a tick runs.
type Cause string

// The values of [Cause]. Later releases may add more.
const (
	CauseSchedule Cause = "schedule" // Its time has come.
	CauseCatchUp  Cause = "catch_up" // It was owed: its time had passed when a replica came to it.
	CauseTrigger  Cause = "trigger"  // Someone asked for it with Client.Trigger.
	CauseForce    Cause = "force"    // It was taken with Job.ForceTick.
)

func newTick(lease *Lease) *Tick {
	at, attempt, _ := native.LeaseTick(lease.object.handle)
	return &Tick{Lease: lease, at: time.UnixMicro(at).UTC(), attempt: int(attempt)}
}

// At returns the tick's time in its schedule, in UTC. It is the same for every attempt. For an
// extra run it is the time of the request.
func (t *Tick) At() time.Time { return t.at }

// Attempt counts the grants of this tick, from 1.
func (t *Tick) Attempt() int { return t.attempt }

// Cause returns why the tick runs.
func (t *Tick) Cause() Cause {
	cause, _ := get(&t.object, native.LeaseCause)
	return Cause(cause)
}

// HandOver makes the run end as handed over when the work returns, or at [Tick.Finish]. That is no
// success and uses no attempt: the next replica takes this tick at once, and goes on from the
// checkpoint. Work that then returns an error has failed, unless its context had been cancelled.
//
// It makes no store call, and its result is nil for any tick, so that work can end with
//
//	return tick.HandOver()
func (t *Tick) HandOver() error {
	defer runtime.KeepAlive(t.Lease)
	t.isHandingOver.Store(true)
	return errorOf(native.LeaseHandOver(t.object.handle))
}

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
