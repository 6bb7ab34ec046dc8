// Package tickgocron makes the jobs of gocron v2 run once across replicas, with a [Task] or a
// [Locker] that grants each tick once, or an [Elector] that lets only a leader run them.
package tickgocron

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-co-op/gocron/v2"

	"ticklease"
	"ticklease/internal/echo"
)

// Locker is a [gocron.Locker] that grants each tick of a job once. A plain lock would only prevent
// overlap, and let a replica whose timer is late run the job again.
//
// gocron tells a locker nothing of a task's result, and takes no word of a loss. So each run is
// recorded as a success, and is not cancelled if its lease is lost. A firing is one run, so
// a job that catches up stays behind, and no trigger is served. Where any of that matters, use
// [Task] and no locker.
type Locker struct{ jobs map[string]*lockedJob }

type lockedJob struct {
	*ticklease.Job
	behind sync.Once // For the warning that it is.
}

var _ gocron.Locker = (*Locker)(nil)

// NewLocker returns a locker for the gocron jobs that have these jobs' names ([gocron.WithName]).
// gocron does not pass the fire time, so give each the same schedule and zone on both sides.
func NewLocker(jobs ...*ticklease.Job) *Locker {
	locker := &Locker{make(map[string]*lockedJob, len(jobs))}
	for _, job := range jobs {
		locker.jobs[job.Name()] = &lockedJob{Job: job}
	}
	return locker
}

// SkipError is the error of [Locker.Lock] when this replica does not win. gocron passes it to
// [gocron.AfterLockError].
type SkipError struct{ Skip *ticklease.Skip }

// Error describes the skip.
func (e *SkipError) Error() string { return "ticklease: " + e.Skip.String() }

// Lock takes the current tick of the job called key. Errors other than a [*SkipError] are also
// logged, since gocron drops them.
func (l *Locker) Lock(ctx context.Context, key string) (gocron.Lock, error) {
	tick, skip, err := l.tryTick(ctx, key)
	switch {
	case err != nil:
		if ctx.Err() == nil {
			ticklease.Logger().ErrorContext(ctx, "ticklease: the job was not run", "job", echo.Cut(key), "error", err)
		}
		return nil, err
	case skip != nil:
		return nil, &SkipError{skip}
	}
	return lock{tick}, nil
}

func (l *Locker) tryTick(ctx context.Context, key string) (*ticklease.Tick, *ticklease.Skip, error) {
	job, found := l.jobs[key]
	if !found {
		message := fmt.Sprintf("the locker has no job called %q; pass one to NewLocker, and its name to gocron.WithName", echo.Cut(key))
		return nil, nil, &ticklease.Error{Kind: ticklease.ErrInvalidArgument, Message: message}
	}
	tick, skip, err := job.TryTick(ctx)
	if tick != nil && tick.Cause() == ticklease.CauseCatchUp {
		job.behind.Do(func() {
			ticklease.Logger().WarnContext(ctx,
				"ticklease: a locker runs one tick for each firing, so the job cannot catch up; use tickgocron.Task",
				"job", key, "tick", tick.At())
		})
	}
	return tick, skip, err
}

type lock struct{ tick *ticklease.Tick }

func (l lock) Unlock(ctx context.Context) error {
	_, err := l.tick.Release(ctx)
	return err
}
