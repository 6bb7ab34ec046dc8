package ticklease

// A lane bounds a class of C calls, each of which occupies a thread. The classes are apart so
// that no call queues behind those that are waiting for it.
type lane chan struct{}

var (
	briefCalls = make(lane, 8)  // These wait for nothing, but come in crowds.
	waitCalls  = make(lane, 16) // Waits that are often short. When it is full, they use the queue.
)

// A class of calls that can be slow has a lane that all clients share, and a narrow one for each
// client. So a client whose store is silent cannot take every thread from the others.
type class int

const (
	storeCalls class = iota // Each ends within the client's timeout.
	holdCalls               // Renewals and releases.
	localCalls              // These read or change only what is in this process.
	stopCalls               // These wait for a job's work to end.
	closeCalls              // These wait for all of a client's work to end.
	classes
)

const ownLaneWidth = 4

var sharedLanes = [classes]lane{
	storeCalls: make(lane, 256),
	holdCalls:  make(lane, 256),
	localCalls: make(lane, 8),
	stopCalls:  make(lane, 128),
	closeCalls: make(lane, 8),
}

// ownLanes are those of one client.
type ownLanes [classes]lane

func newOwnLanes() (own ownLanes) {
	for in := range own {
		own[in] = make(lane, ownLaneWidth)
	}
	return own
}

// enter returns the lane to leave, or nil if done is closed first.
func (own *ownLanes) enter(in class, done <-chan struct{}) lane {
	shared := sharedLanes[in]
	if shared.tryEnter() {
		return shared
	}
	select {
	case shared <- struct{}{}:
		return shared
	case own[in] <- struct{}{}:
		return own[in]
	case <-done:
		return nil
	}
}

func (l lane) tryEnter() bool {
	select {
	case l <- struct{}{}:
		return true
	default:
		return false
	}
}

func (l lane) enter() { l <- struct{}{} }

func (l lane) leave() { <-l }

func (l lane) do(call func()) {
	l.enter()
	defer l.leave()
	call()
}
