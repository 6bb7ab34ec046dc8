package tickgocron

import (
	"context"
	"errors"

	"github.com/go-co-op/gocron/v2"

	"ticklease"
)

// ErrNotLeader is the error of [Elector.IsLeader] on a replica that does not lead.
var ErrNotLeader = errors.New("ticklease: this replica is not the leader")

// Elector is a [gocron.Elector]. It does not record ticks, so one can be missed or repeated when
// the lead passes on, and a task goes on if the lead is lost. [Locker] grants each tick once.
type Elector struct {
	election *ticklease.Election
	running  *ticklease.Running
}

var _ gocron.Elector = (*Elector)(nil)

// NewElector stands as a candidate until [Elector.Stop], or until the client is closed. It outlives
// ctx, so that a signal does not pass the lead on while tasks are still running.
func NewElector(ctx context.Context, election *ticklease.Election) (*Elector, error) {
	running, err := election.Start(context.WithoutCancel(ctx), func(context.Context, *ticklease.Lease) error { return nil })
	if err != nil {
		return nil, err
	}
	return &Elector{election, running}, nil
}

// IsLeader returns nil if this replica leads, or else [ErrNotLeader]. It makes no store call.
func (e *Elector) IsLeader(context.Context) error {
	if !e.election.IsLeader() {
		return ErrNotLeader
	}
	return nil
}

// Stop gives up the lead and the candidacy. Call it after the scheduler's Shutdown.
func (e *Elector) Stop(ctx context.Context) error { return e.running.Stop(ctx) }
