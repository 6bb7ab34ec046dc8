package ticklease

import (
	"cmp"
	"context"
	"errors"
	"time"

	"ticklease/internal/native"
)

// TryRun calls work, on this goroutine, if this replica wins the current tick, and records how it
// ended. Call it from your own ticker. The lease is held until work returns, even if ctx ends.
//
// A [Skip] means that work was not called, and so does a store error. Otherwise the error is that
// of work, or [ErrLeaseLost] if the lease was lost meanwhile. A panic is recorded as a failure,
// and goes on up.
//
// With [WithCatchUp] it takes only the oldest tick that is owed, and it serves no [Client.Trigger].
// [Job.RunOwed] does both in full.
func (j *Job) TryRun(ctx context.Context, work Work) (*Skip, error) {
	_, skip, err := j.try(ctx, native.JobStartOnce(0), work)
	return skip, err
}

// TryRunAt is [Job.TryRun] for the tick at or before at, for a scheduler that knows its fire time.
func (j *Job) TryRunAt(ctx context.Context, at time.Time, work Work) (*Skip, error) {
	micros, err := fireTimeMicros(at)
	if err != nil {
		return nil, err
	}
	_, skip, err := j.try(ctx, native.JobStartOnce(micros), work)
	return skip, err
}

// RunOwed is like [Job.TryRun], but calls work for each tick that is owed and each run that was
// requested, in turn. It stops at a failure or a hand-over, and starts no further run once ctx has
// ended. The rest stay owed.
//
// runs is how often work was called, also beside an error. A [Skip] means that there was nothing
// to run.
func (j *Job) RunOwed(ctx context.Context, work Work) (runs int, skip *Skip, err error) {
	return j.try(ctx, native.JobStartOwed(0), work)
}

// RunOwedAt is [Job.RunOwed] up to the tick at or before at.
func (j *Job) RunOwedAt(ctx context.Context, at time.Time, work Work) (runs int, skip *Skip, err error) {
	micros, err := fireTimeMicros(at)
	if err != nil {
		return 0, nil, err
	}
	return j.try(ctx, native.JobStartOwed(micros), work)
}

// try runs each tick of the task that start makes, on this goroutine.
func (j *Job) try(ctx context.Context, start native.Call, work Work) (runs int, _ *Skip, err error) {
	if work == nil {
		return 0, nil, errNoWork()
	}
	ticks, err := j.object.startTask(ctx, start)
	if err != nil {
		return 0, nil, err
	}
	defer ticks.free()
	// If ctx ends first, the task stops and no tick is used up.
	r := ticks.call(ctx, native.TaskNext())
	if skip, err := skipOf(r); skip != nil || err != nil {
		return 0, skip, err
	}
	defer context.AfterFunc(ctx, ticks.stop)()
	for lease := taskLease(r); lease != nil; runs++ {
		var failure error
		lease, failure = ticks.runTick(ctx, newTick(lease), work)
		err = cmp.Or(err, failure)
	}
	return runs, nil, err
}

// runTick returns once the tick's outcome is stored, with the task's next tick if it has one.
func (t *task) runTick(ctx context.Context, tick *Tick, work Work) (next *Lease, err error) {
	// Deferred, so that the outcome is stored before a panic can end the process.
	defer func() {
		switch r := t.call(context.Background(), native.TaskNext()); {
		case r.err == nil && r.Status == native.StatusOK:
			next = taskLease(r)
		case r.err == nil:
		case err == nil, errors.Is(err, context.Canceled), errors.Is(err, ErrLeaseLost):
			err = r.err
		default:
			err = errors.Join(r.err, err)
		}
	}()
	t.working.Add(1)
	t.perform(ctx, tick.Lease, func(held context.Context, _ *Lease) error {
		if err = work(held, tick); ctx.Err() == nil {
			return err
		}
		// Before the finish, or the task could claim another tick first.
		t.stop()
		if tick.isHandingOver.Load() {
			// Cancelled work may fail and still hand over, but the library cannot see that ctx did it.
			return nil
		}
		return err
	})
	return nil, err
}
