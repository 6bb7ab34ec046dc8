package tickgocron

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-co-op/gocron/v2"

	"ticklease"
)

// ErrNotLeader is the error of [Elector.IsLeader] on a replica that does not lead.
var ErrNotLeader = errors.New("ticklease: this replica is not the leader")

const (
	// firstElectionLimit bounds the wait for the first election, or firings would pile up.
	firstElectionLimit = 10 * time.Second
	// newsLimit is how long after the store shows a leader the winner may hear of it.
	newsLimit = 2 * time.Second
	// lookInterval is the time between two looks for a leader.
	lookInterval = 100 * time.Millisecond
)

// Elector is a [gocron.Elector]. It does not record ticks, so one can be missed or repeated when
// the lead passes on, and a task goes on if the lead is lost. [Locker] grants each tick once.
type Elector struct {
	election *ticklease.Election
	running  *ticklease.Running
	decided  chan struct{} // Closed once the first election is over, or is given up on.
	wonFirst bool
}

var _ gocron.Elector = (*Elector)(nil)

// NewElector stands as a candidate until [Elector.Stop], or until the client is closed. It outlives
// ctx, so that a signal does not pass the lead on while tasks are still running.
func NewElector(ctx context.Context, election *ticklease.Election) (*Elector, error) {
	elected := make(chan struct{})
	announce := sync.OnceFunc(func() { close(elected) })
	running, err := election.Start(context.WithoutCancel(ctx), func(context.Context, *ticklease.Lease) error {
		announce()
		return nil
	})
	if err != nil {
		return nil, err
	}
	e := &Elector{election: election, running: running, decided: make(chan struct{})}
	deciding, cancel := context.WithTimeout(context.Background(), firstElectionLimit)
	go func() {
		defer cancel()
		_ = running.Wait() // Stop returns the error, and it is logged.
	}()
	go func() {
		defer close(e.decided)
		e.wonFirst = e.awaitFirstLeader(deciding, elected)
	}()
	return e, nil
}

// awaitFirstLeader reports whether the first leader is this replica.
func (e *Elector) awaitFirstLeader(ctx context.Context, elected <-chan struct{}) bool {
	for ctx.Err() == nil {
		// The candidacy goes on through a store error, and so does this.
		first, _ := e.election.Leader(ctx)
		if first == nil {
			if isClosedWithin(ctx, elected, lookInterval) {
				return true
			}
			continue
		}
		// Replicas can have the same owner and label, so only being elected says whose term it is.
		if !isClosedWithin(ctx, elected, newsLimit) {
			return false
		}
		// After another's term, the early firings have been run there.
		own, err := e.election.Leader(ctx)
		return err != nil || own != nil && own.Since.Equal(first.Since)
	}
	return false
}

func isClosedWithin(ctx context.Context, channel <-chan struct{}, limit time.Duration) bool {
	select {
	case <-channel:
		return true
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return false
}

// IsLeader returns nil if this replica leads, or else [ErrNotLeader]. It makes no store call.
//
// gocron drops a firing that is refused, so until the first election is over IsLeader waits for
// it: up to 10 s after [NewElector], and about 2 s on a replica that loses.
func (e *Elector) IsLeader(ctx context.Context) error {
	isEarly := e.isDeciding() && !e.election.IsLeader()
	if isEarly && !e.winsFirst(ctx) || !e.election.IsLeader() {
		return ErrNotLeader
	}
	return nil
}

func (e *Elector) isDeciding() bool {
	select {
	case <-e.decided:
		return false
	default:
		return true
	}
}

func (e *Elector) winsFirst(ctx context.Context) bool {
	select {
	case <-e.decided:
		return e.wonFirst
	case <-ctx.Done():
		return false
	}
}

// Stop gives up the lead and the candidacy. Call it after the scheduler's Shutdown.
func (e *Elector) Stop(ctx context.Context) error { return e.running.Stop(ctx) }
