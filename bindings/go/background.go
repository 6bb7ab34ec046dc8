package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// background keeps the two goroutines that all clients share: the dispatcher of the queue, and the
// forwarder of log records. They run while anything uses them, and start again for the next user.
var background struct {
	sync.Mutex
	users   int // Open clients, loops and waits.
	queue   handle
	stopped *atomic.Bool // Tells the present forwarder to end.

	clients    atomic.Int64 // Those that are open, or connecting.
	goroutines atomic.Int64 // Those that the last Close waits for.
}

// retainBackground returns the queue. Unless it fails, as for lack of descriptors, call
// releaseBackground later.
func retainBackground() (queue handle, err error) {
	if queue = retainIfRunning(); queue == 0 {
		outsideBubble(func() { queue, err = startBackground() })
	}
	return queue, err
}

func retainIfRunning() handle {
	background.Lock()
	defer background.Unlock()
	if background.users == 0 {
		return 0
	}
	background.users++
	return background.queue
}

func startBackground() (handle, error) {
	background.Lock()
	defer background.Unlock()
	if background.users == 0 {
		var queue, failure handle
		if code := C.ticklease_queue_new(&queue, &failure); code != C.TICKLEASE_OK {
			return 0, takeError(code, failure)
		}
		stopped := new(atomic.Bool)
		background.queue, background.stopped = queue, stopped
		goCounted(func() { dispatch(queue, stopped) })
		goLogging(func() { forwardLogs(stopped) })
	}
	background.users++
	return background.queue, nil
}

func releaseBackground() {
	background.Lock()
	defer background.Unlock()
	if background.users--; background.users == 0 {
		background.stopped.Store(true)
		free(background.queue)
	}
}

func goCounted(f func()) {
	background.goroutines.Add(1)
	go func() {
		defer background.goroutines.Add(-1)
		f()
	}()
}

// settleLimit bounds what Close waits for a logger that is stuck.
const settleLimit = 2 * time.Second

// settle ends a Close, after which the process may exit or look for leaks. It waits until the log
// is written and, if no client is open, until the goroutines have ended.
func settle(ctx context.Context) {
	var flushed atomic.Bool
	goLogging(func() {
		flushLogs()
		flushed.Store(true)
	})
	isSettled := func() bool {
		return flushed.Load() && (background.clients.Load() > 0 || background.goroutines.Load() == 0)
	}
	for began := time.Now(); !isSettled() && ctx.Err() == nil && time.Since(began) < settleLimit; {
		time.Sleep(time.Millisecond)
	}
}
