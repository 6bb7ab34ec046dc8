package ticklease

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"ticklease/internal/native"
)

// queue takes the result of every call that does not block a thread. One goroutine reads it.
type queue struct {
	handle  handle
	stopped atomic.Bool

	mutex   sync.Mutex // Guards what follows, and the calls' isCancelled.
	calls   map[uint64]*queuedCall
	lastTag uint64
	// spare saves most calls the making and freeing of a canceller.
	spare []asyncCanceller
}

const mostSpareCancellers = 256

// asyncCanceller makes the result of a call an event with its tag.
type asyncCanceller struct {
	handle handle
	tag    uint64
}

// queuedCall is a call that will end with an event. Only a [bubble] looks at isDue and pacedUntil.
type queuedCall struct {
	// onReply is called exactly once. It must not block, nor run the caller's code.
	onReply func(reply)
	// isDue reports whether the event is on its way, whatever the caller's goroutines do.
	isDue func() bool
	// pacedUntil is when the bubble's clock may start to outrun the real one.
	pacedUntil time.Time

	object      *object
	bubble      *bubble
	queue       *queue
	canceller   asyncCanceller
	isCancelled bool
}

// await waits without a thread. A result that beats the cancellation is returned, never dropped.
func (o *object) await(ctx context.Context, call native.Call, c *queuedCall) (r reply) {
	if ctx.Err() != nil {
		return o.callCancelled(call).withCause(ctx)
	}
	replies := make(chan reply, 1)
	c.onReply = func(r reply) { replies <- r }
	o.submit(call, c)
	select {
	case r = <-replies:
	case <-ctx.Done():
		c.cancel()
		r = <-replies
	}
	return r.withCause(ctx)
}

// submit starts a call, and does not wait for it.
func (o *object) submit(call native.Call, c *queuedCall) {
	q, err := retainBackground()
	if err != nil {
		c.onReply(reply{err: err})
		return
	}
	c.object, c.queue = o, q
	joinBubble(c)
	q.add(c)
	if result := call.Start(o.handle, c.canceller.handle); result.Status != native.StatusPending {
		q.finish(c.canceller.tag, result)
	}
	wakeRelay()
}

func (q *queue) add(c *queuedCall) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if last := len(q.spare) - 1; last >= 0 {
		c.canceller, q.spare = q.spare[last], q.spare[:last]
	} else {
		q.lastTag++
		c.canceller = asyncCanceller{native.CancelNewAsync(q.handle, q.lastTag), q.lastTag}
	}
	q.calls[c.canceller.tag] = c
}

// cancel makes the event come soon. After the event it does nothing.
func (c *queuedCall) cancel() {
	if q := c.queue; q != nil {
		q.mutex.Lock()
		c.isCancelled = q.calls[c.canceller.tag] == c
		if c.isCancelled {
			native.CancelTrigger(c.canceller.handle)
		}
		q.mutex.Unlock()
	}
	wakeRelay()
}

func (q *queue) finish(tag uint64, result native.Result) {
	q.mutex.Lock()
	c := q.calls[tag]
	delete(q.calls, tag)
	if c.isCancelled || len(q.spare) == mostSpareCancellers {
		free(c.canceller.handle)
	} else {
		q.spare = append(q.spare, c.canceller)
	}
	q.mutex.Unlock()
	c.deliver(c.object.reply(result))
	releaseBackground()
}

func (q *queue) dispatch() {
	for !q.stopped.Load() {
		if tag, status, result, taken := native.QueueNext(q.handle, forever); taken.Status == native.StatusOK {
			q.finish(tag, native.TakeEvent(status, result))
		} else if !q.stopped.Load() {
			// Every wait depends on this goroutine, so only a stop ends it.
			logOwn(slog.LevelError, "the queue of waits cannot be read", "error", taken.Message)
			time.Sleep(time.Second)
		}
	}
}

// forever is the wait, in seconds, that has no limit.
const forever = -1

// stop is for when no call is under way.
func (q *queue) stop() {
	q.stopped.Store(true)
	for _, spare := range q.spare {
		free(spare.handle)
	}
	free(q.handle)
}
