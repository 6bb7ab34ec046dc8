package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"sync"
	"sync/atomic"
)

// queue is where every long wait of the process ends. One goroutine reads it.
var queue struct {
	opening  sync.Mutex
	handle   atomic.Uint64
	lastTag  atomic.Uint64
	handlers sync.Map // From a tag to a func(reply).
}

// A submission calls a C function whose result becomes an event.
type submission func(f *frame, queue handle, tag C.uint64_t) status

// openQueue can be tried again after a failure, such as a lack of descriptors.
func openQueue() error {
	queue.opening.Lock()
	defer queue.opening.Unlock()
	if queue.handle.Load() != 0 {
		return nil
	}
	r := (*object)(nil).brief(func(f *frame) status { return C.ticklease_queue_new(&f.result, &f.error) })
	if r.err == nil {
		queue.handle.Store(uint64(r.handle))
		go dispatch(r.handle)
	}
	return r.err
}

func dispatch(events handle) {
	var (
		tag    C.uint64_t
		code   status
		result handle
	)
	for C.ticklease_queue_next(events, -1, &tag, &code, &result, nil) >= 0 {
		if handler, found := queue.handlers.LoadAndDelete(uint64(tag)); found {
			r := newReply(code, result, result)
			r.flag = code == C.TICKLEASE_OK
			handler.(func(reply))(r)
		}
	}
}

// submit starts a wait. The handler is called exactly once, and must not block.
func (o *object) submit(cancel handle, start submission, handler func(reply)) {
	tag := queue.lastTag.Add(1)
	queue.handlers.Store(tag, handler)
	r := o.brief(func(f *frame) status {
		f.cancel = cancel
		return start(f, handle(queue.handle.Load()), C.uint64_t(tag))
	})
	if r.err != nil {
		queue.handlers.Delete(tag)
		handler(r)
	}
}

// awaitSoon is for a wait that is often short. It blocks a thread if one of a few is to spare,
// which saves the queue's two changes of thread.
func (o *object) awaitSoon(ctx context.Context, call function, start submission) reply {
	if ctx.Err() != nil || !waitCalls.tryEnter() {
		return o.await(ctx, start)
	}
	defer waitCalls.leave()
	return o.interruptible(ctx, call)
}

// quickCalls counts the calls of quick that are under way.
var quickCalls atomic.Int32

// quick is for one round trip. One or two callers are fastest on their own threads. More use the
// queue, since waking a goroutine costs far less than waking a thread.
func (o *object) quick(ctx context.Context, call function, start submission) reply {
	defer quickCalls.Add(-1)
	if quickCalls.Add(1) > 2 || ctx.Err() != nil {
		return o.await(ctx, start)
	}
	return o.interruptible(ctx, call)
}

// await waits without a thread. A result that beats the cancellation is returned, never dropped.
func (o *object) await(ctx context.Context, start submission) reply {
	var cancel handle
	if ctx.Err() != nil {
		cancel = alreadyCancelled
	} else if ctx.Done() != nil {
		briefCalls.do(func() { cancel = C.ticklease_cancel_new() })
		defer briefCalls.do(func() { free(cancel) })
	}
	replies := make(chan reply, 1)
	o.submit(cancel, start, func(r reply) { replies <- r })
	select {
	case r := <-replies:
		return r.within(ctx)
	case <-ctx.Done():
		trigger(cancel)
		return (<-replies).within(ctx)
	}
}
