package ticklease

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"ticklease/internal/native"
)

type handle = native.Handle

func free(object handle) { native.Free(object) }

// object owns a handle, which lives until the object is collected.
type object struct {
	handle handle
	client *clientState
}

func newObject(made object, dispose func(handle)) *object {
	runtime.AddCleanup(&made, dispose, made.handle)
	return &made
}

// is calls a function that says yes or no.
func (o *object) is(function func(handle) bool) bool {
	defer runtime.KeepAlive(o)
	return function(o.handle)
}

// get calls a function that gives one value, and waits for nothing.
func get[T any](o *object, function func(handle) (T, native.Answer)) (T, error) {
	defer runtime.KeepAlive(o)
	defer wakeRelay()
	value, answer := function(o.handle)
	return value, errorOf(answer)
}

// reply is what a call gave. A positive status has a message and details, and no err.
type reply struct {
	native.Result
	err    error
	client *clientState
}

// reply follows each call, and so keeps the object from being collected during it.
func (o *object) reply(result native.Result) reply {
	defer runtime.KeepAlive(o)
	return reply{result, errorOf(result.Answer), o.client}
}

// object is what the call made, which belongs to the same client.
func (r reply) object() object { return object{r.Handle, r.client} }

func (r reply) flag() (bool, error) { return r.Flag, r.err }

// unexpected is the error for an answer that a later library gives, and this call has no place for.
func (r reply) unexpected() error {
	return &Error{Kind: ErrUnsupported, Message: fmt.Sprintf(
		"the C library answered %s (%s), which this package does not know; upgrade the package", native.StatusName(r.Status), r.Message)}
}

// withCause names the context as the reason for a cancellation.
func (r reply) withCause(ctx context.Context) reply {
	if r.Status == native.StatusCancelled && ctx.Err() != nil {
		r.err = cancelled(ctx)
	}
	return r
}

// callers counts the calls of one sort that are under way.
type callers struct{ atomic.Int32 }

// mostBlocking callers are fastest on their own threads. More use the queue, since waking a
// goroutine costs far less than waking a thread.
const mostBlocking = 2

// Waits for keys are counted apart, or a few long ones would keep every other call on the queue.
var shortCallers, keyWaiters callers

// call is for a call that ends soon by itself, such as a round trip to the store. A bubble's clock
// stands still meanwhile.
func (o *object) call(ctx context.Context, call native.Call) reply {
	defer shortCallers.Add(-1)
	if shortCallers.Add(1) <= mostBlocking {
		return o.block(ctx, call)
	}
	return o.await(ctx, call, &queuedCall{isDue: func() bool { return true }})
}

// wait is for a call that may last until the client is closed.
func (o *object) wait(ctx context.Context, call native.Call) reply {
	return o.await(ctx, call, &queuedCall{
		isDue:      func() bool { return ctx.Err() != nil || o.client.closed.Load() },
		pacedUntil: time.Now().Add(realPace),
	})
}

// waitForKeys is wait for a call that is most often one round trip.
func (o *object) waitForKeys(ctx context.Context, call native.Call) reply {
	defer keyWaiters.Add(-1)
	// A blocked thread would stop a bubble's clock, which the holder, or ctx, may be waiting on.
	if keyWaiters.Add(1) <= mostBlocking && !inBubble() {
		return o.block(ctx, call)
	}
	return o.wait(ctx, call)
}

// waitForWork is wait for a call that lasts until the caller's work has ended.
func (o *object) waitForWork(ctx context.Context, call native.Call) reply {
	return o.await(ctx, call, &queuedCall{
		isDue:      func() bool { return ctx.Err() != nil },
		pacedUntil: time.Now().Add(realPace),
	})
}

// forCleanup lets a deferred call wait although its context has ended.
func forCleanup(ctx context.Context) context.Context {
	if ctx.Err() != nil {
		return context.Background()
	}
	return ctx
}

// block occupies a thread until the call ends, or ctx does.
func (o *object) block(ctx context.Context, call native.Call) reply {
	var cancel handle
	if ctx.Err() != nil {
		return o.callCancelled(call).withCause(ctx)
	} else if ctx.Done() != nil {
		created := native.CancelNew()
		defer free(created)
		// A trigger that comes after the free is refused, since no handle is used twice.
		defer context.AfterFunc(ctx, func() { native.CancelTrigger(created) })()
		cancel = created
	}
	defer wakeRelay()
	return o.reply(call.Block(o.handle, cancel)).withCause(ctx)
}

var triggeredCanceller = sync.OnceValue(func() handle {
	cancel := native.CancelNew()
	native.CancelTrigger(cancel)
	return cancel
})

// callCancelled returns at once. The library still begins a call that ends something, and no other.
func (o *object) callCancelled(call native.Call) reply {
	defer wakeRelay()
	return o.reply(call.Start(o.handle, triggeredCanceller()))
}
