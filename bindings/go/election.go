package ticklease

import (
	"context"

	"ticklease/internal/native"
)

// Election keeps one leader among its candidates, and lists them. A client that never starts it is
// an observer.
type Election struct {
	object *object
	name   string
}

// Election returns the election called name. It makes no store call. Options: [WithTTL],
// [WithLabel], [WithGrace].
func (c *Client) Election(name string, options ...Option) (*Election, error) {
	election, err := c.newNamed(name, options, native.ElectionNew)
	if err != nil {
		return nil, err
	}
	return &Election{election, name}, nil
}

// Name returns the election's name, which is the key of the leader's lease.
func (e *Election) Name() string { return e.name }

// Start stands as a candidate in the background, and calls lead each time it is elected. The two
// contexts are as for [Job.Start].
//
// If lead returns nil the candidate stays leader, although lead's context ends. If it fails or
// panics, the candidate steps down and stands again after a pause.
func (e *Election) Start(ctx context.Context, lead func(ctx context.Context, lease *Lease) error) (*Running, error) {
	if lead == nil {
		return nil, errNoWork()
	}
	return e.object.startLoop(ctx, e.name, lead, native.ElectionStart())
}

// Run is [Election.Start] followed by [Running.Wait]. After a clean stop it returns nil.
func (e *Election) Run(ctx context.Context, lead func(ctx context.Context, lease *Lease) error) error {
	running, err := e.Start(ctx, lead)
	if err != nil {
		return err
	}
	return running.Wait()
}

// IsLeader reports whether this candidate leads, by this host's clock. It makes no store call.
func (e *Election) IsLeader() bool {
	return e.object.is(native.ElectionIsLeader)
}

// Leader returns the leader as the store shows it, or nil if there is none.
func (e *Election) Leader(ctx context.Context) (*Member, error) {
	members, err := e.Members(ctx)
	if len(members) == 0 || !members[0].IsLeader {
		return nil, err
	}
	return &members[0], nil
}

// Members returns the live candidates, the leader first.
func (e *Election) Members(ctx context.Context) ([]Member, error) {
	return report[[]Member](e.object.call(ctx, native.ElectionMembers()))
}
