package ticklease

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"ticklease/internal/native"
)

// background keeps the two goroutines that all clients share: the dispatcher of the queue, and the
// forwarder of log records. They run while anything uses them, and start again for the next user.
var background struct {
	sync.Mutex
	users int // Open clients, loops and waits.
	queue *queue

	clients    atomic.Int64 // Those that are open, or connecting.
	goroutines atomic.Int64 // Those that the last Close waits for.
}

// retainBackground returns the queue. Unless it fails, as for lack of descriptors, call
// releaseBackground later.
func retainBackground() (*queue, error) {
	if q := retainIfRunning(); q != nil {
		return q, nil
	}
	return startOutsideBubble()
}

func retainIfRunning() *queue {
	background.Lock()
	defer background.Unlock()
	if background.users == 0 {
		return nil
	}
	background.users++
	return background.queue
}

// startOutsideBubble is apart, so that only a start pays for the closure.
func startOutsideBubble() (q *queue, err error) {
	outsideBubble(func() { q, err = startBackground() })
	return q, err
}

func startBackground() (*queue, error) {
	background.Lock()
	defer background.Unlock()
	if background.users == 0 {
		made, answer := native.QueueNew()
		if err := errorOf(answer); err != nil {
			return nil, err
		}
		q := &queue{handle: made, calls: map[uint64]*queuedCall{}}
		background.queue = q
		goCounted(q.dispatch)
		goLogging(func() { forwardLogs(&q.stopped) })
	}
	background.users++
	return background.queue, nil
}

func releaseBackground() {
	background.Lock()
	defer background.Unlock()
	if background.users--; background.users == 0 {
		background.queue.stop()
	}
}

func goCounted(f func()) {
	background.goroutines.Add(1)
	go func() {
		defer background.goroutines.Add(-1)
		f()
	}()
}

// flushLimit bounds what Close waits for a logger that is stuck.
const flushLimit = 2 * time.Second

// flushBackground ends a Close, after which the process may exit or look for leaks. It waits until
// the log is written and, if no client is open, until the goroutines have ended.
func flushBackground(ctx context.Context) {
	var isFlushed, isLate atomic.Bool
	var limit *time.Timer
	outsideBubble(func() {
		limit = time.AfterFunc(flushLimit, func() { isLate.Store(true) })
		goLogging(func() {
			flushLogs()
			isFlushed.Store(true)
		})
	})
	defer limit.Stop()
	isDone := func() bool {
		return isFlushed.Load() && (background.clients.Load() > 0 || background.goroutines.Load() == 0)
	}
	for !isDone() && ctx.Err() == nil && !isLate.Load() {
		sleepInRealTime(time.Millisecond)
	}
}
