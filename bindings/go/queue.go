package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// Every long wait of the process ends on one queue, which one goroutine reads.
var (
	lastTag  atomic.Uint64
	handlers sync.Map // From a tag to a func(reply).
)

// A submission calls a C function whose result becomes an event.
type submission func(f *frame, queue handle, tag C.uint64_t) status

// A wait is what is done with an event. Only a [bubble] looks at isDue and pacedUntil.
type wait struct {
	// handle is called exactly once. It must not block, nor run the caller's code.
	handle func(reply)
	// isDue reports whether the event is on its way, whatever the caller's goroutines do.
	isDue func() bool
	// pacedUntil is when the bubble's clock may start to outrun the real one.
	pacedUntil time.Time
}

func dispatch(queue handle, stopped *atomic.Bool) {
	var (
		tag             C.uint64_t
		code            status
		result, failure handle
	)
	for !stopped.Load() {
		if taken := C.ticklease_queue_next(queue, -1, &tag, &code, &result, &failure); taken != C.TICKLEASE_OK {
			// Every wait depends on this goroutine, so only a stop ends it.
			if err := takeError(taken, failure); !stopped.Load() {
				logOwn(slog.LevelError, "the queue of waits cannot be read", "error", err)
				time.Sleep(time.Second)
			}
		} else if handler, found := handlers.LoadAndDelete(uint64(tag)); found {
			r := newReply(code, result, result)
			r.flag = code == C.TICKLEASE_OK
			handler.(func(reply))(r)
			releaseBackground()
		}
	}
}

// submit starts a wait.
func (o *object) submit(cancel handle, start submission, w *wait) {
	queue, err := retainBackground()
	if err != nil {
		w.handle(reply{err: err})
		return
	}
	tag, deliver := lastTag.Add(1), relayed(w)
	handlers.Store(tag, deliver)
	r := o.brief(func(f *frame) status {
		f.cancel = cancel
		return start(f, queue, C.uint64_t(tag))
	})
	if r.err != nil {
		handlers.Delete(tag)
		deliver(r)
		releaseBackground()
	}
}

// awaitSoon is for a wait that is often short. It blocks a thread if one of a few is to spare,
// which saves the queue's two changes of thread.
func (o *object) awaitSoon(ctx context.Context, call function, start submission) reply {
	if ctx.Err() != nil || !waitCalls.tryEnter() {
		return o.awaitUnlessInBubble(ctx, call, start)
	}
	defer waitCalls.leave()
	return o.interruptible(ctx, call)
}

// awaitUnlessInBubble keeps a bubble's clock from moving just because other tests are busy.
func (o *object) awaitUnlessInBubble(ctx context.Context, call function, start submission) reply {
	if ctx.Err() == nil && inBubble() {
		return o.interruptible(ctx, call)
	}
	return o.awaitCall(ctx, start)
}

// quickCalls counts the calls of quick that are under way.
var quickCalls atomic.Int32

// quick is for one round trip. One or two callers are fastest on their own threads. More use the
// queue, since waking a goroutine costs far less than waking a thread.
func (o *object) quick(ctx context.Context, call function, start submission) reply {
	defer quickCalls.Add(-1)
	if quickCalls.Add(1) > 2 || ctx.Err() != nil {
		return o.awaitUnlessInBubble(ctx, call, start)
	}
	return o.interruptible(ctx, call)
}

// awaitCall waits without a thread. A result that beats the cancellation is returned, never dropped.
func (o *object) awaitCall(ctx context.Context, start submission) reply {
	return o.await(ctx, start, &wait{
		isDue:      func() bool { return ctx.Err() != nil || o.client.closed.Load() },
		pacedUntil: time.Now().Add(realPace),
	})
}

// await is awaitCall with a wait that lacks only its handle.
func (o *object) await(ctx context.Context, start submission, w *wait) (r reply) {
	var cancel handle
	if ctx.Err() != nil {
		cancel = alreadyCancelled
	} else if ctx.Done() != nil {
		briefCalls.do(func() { cancel = C.ticklease_cancel_new() })
		defer briefCalls.do(func() { free(cancel) })
	}
	replies := make(chan reply, 1)
	w.handle = func(r reply) { replies <- r }
	o.submit(cancel, start, w)
	select {
	case r = <-replies:
	case <-ctx.Done():
		trigger(cancel)
		r = <-replies
	}
	r.client = o.client
	return r.within(ctx)
}
