package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"runtime"
)

type (
	handle = C.ticklease_handle
	status = C.ticklease_status
)

func free(object handle) {
	if object != 0 {
		C.ticklease_free(object)
	}
}

// object owns a handle, which lives until the object is collected.
type object struct{ handle handle }

func newObject(h handle, dispose func(handle)) *object {
	// The padding keeps it from the tiny allocator, where a neighbour would delay its cleanup.
	padded := &struct {
		object
		_ *byte
	}{object: object{h}}
	runtime.AddCleanup(padded, dispose, h)
	return &padded.object
}

// frame holds the arguments and outputs that C functions have in common.
type frame struct {
	self   handle
	cancel handle
	result handle
	error  handle
	flag   C.bool
}

// A function calls one C function.
type function func(*frame) status

// reply is what a C function gave. A positive status has a message and details, and no err.
type reply struct {
	status  status
	handle  handle
	flag    bool
	message string
	details []byte
	err     error
}

// newReply takes over the result's handle or the error object, whichever the status implies.
func newReply(code status, result, failure handle) reply {
	switch {
	case code == C.TICKLEASE_OK:
		return reply{handle: result}
	case code < 0:
		return reply{status: code, err: takeError(code, failure)}
	}
	defer free(failure)
	message, details := C.ticklease_error_message(failure), C.ticklease_error_details(failure)
	return reply{status: code, message: C.GoString(message), details: []byte(C.GoString(details))}
}

// within names the context as the reason for a cancellation.
func (r reply) within(ctx context.Context) reply {
	if r.status == C.TICKLEASE_CANCELLED && ctx.Err() != nil {
		r.err = cancelled(ctx)
	}
	return r
}

// A lane bounds a class of C calls, each of which occupies a thread. The classes are apart so
// that no call queues behind those that are waiting for it.
type lane chan struct{}

var (
	storeCalls = make(lane, 256) // Each ends within the client's timeout.
	holdCalls  = make(lane, 256) // Renewals and releases.
	stopCalls  = make(lane, 128) // These wait for work to end.
	briefCalls = make(lane, 8)   // These wait for nothing, but come in crowds.
	waitCalls  = make(lane, 16)  // Waits that are often short. When it is full, they use the queue.
)

func (l lane) tryEnter() bool {
	select {
	case l <- struct{}{}:
		return true
	default:
		return false
	}
}

func (l lane) enter(done <-chan struct{}) bool {
	if l.tryEnter() {
		return true
	}
	select {
	case l <- struct{}{}:
		return true
	case <-done:
		return false
	}
}

func (l lane) leave() { <-l }

func (l lane) do(call func()) {
	l.enter(nil)
	defer l.leave()
	call()
}

func trigger(cancel handle) {
	briefCalls.do(func() { C.ticklease_cancel_trigger(cancel, nil) })
}

// alreadyCancelled makes a call return at once. One that ends something is still begun.
var alreadyCancelled = func() handle {
	cancel := C.ticklease_cancel_new()
	C.ticklease_cancel_trigger(cancel, nil)
	return cancel
}()

func (o *object) invoke(cancel handle, call function) reply {
	f := &frame{cancel: cancel}
	if o != nil {
		f.self = o.handle
	}
	code := call(f)
	runtime.KeepAlive(o)
	r := newReply(code, f.result, f.error)
	r.flag = bool(f.flag)
	return r
}

// brief calls a function that does not touch the store.
func (o *object) brief(call function) reply {
	briefCalls.enter(nil)
	defer briefCalls.leave()
	return o.invoke(0, call)
}

// interruptible calls a function that blocks, until ctx ends.
func (o *object) interruptible(ctx context.Context, call function) reply {
	if ctx.Done() == nil {
		return o.invoke(0, call)
	}
	cancel := C.ticklease_cancel_new()
	defer free(cancel)
	// A trigger that comes after the free is refused, since no handle is used twice.
	defer context.AfterFunc(ctx, func() { trigger(cancel) })()
	return o.invoke(cancel, call).within(ctx)
}

// block calls a function that blocks, unless ctx ends before its turn.
func (o *object) block(ctx context.Context, in lane, call function) reply {
	if ctx.Err() != nil || !in.enter(ctx.Done()) {
		return reply{status: C.TICKLEASE_CANCELLED, err: cancelled(ctx)}
	}
	defer in.leave()
	return o.interruptible(ctx, call)
}

// end calls a function that ends something. It is begun whatever becomes of ctx.
func (o *object) end(ctx context.Context, in lane, call function) reply {
	ctx = forCleanup(ctx)
	if !in.enter(ctx.Done()) {
		return o.begin(call).within(ctx)
	}
	defer in.leave()
	return o.interruptible(ctx, call)
}

// begin starts a function that ends something, and does not wait for it.
func (o *object) begin(call function) reply {
	briefCalls.enter(nil)
	defer briefCalls.leave()
	return o.invoke(alreadyCancelled, call)
}

// forCleanup lets a deferred call wait although its context has ended.
func forCleanup(ctx context.Context) context.Context {
	if ctx.Err() != nil {
		return context.Background()
	}
	return ctx
}

// named calls a function of the store that takes one string.
func (o *object) named(ctx context.Context, what, name string, call func(*frame, C.ticklease_string) status) reply {
	text, err := cString(what, name)
	if err != nil {
		return reply{err: err}
	}
	return o.block(ctx, storeCalls, func(f *frame) status { return call(f, text) })
}
