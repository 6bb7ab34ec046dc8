package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"fmt"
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
type object struct {
	handle handle
	client *clientState
}

func newObject(r reply, dispose func(handle)) *object {
	made := r.object()
	runtime.AddCleanup(&made, dispose, r.handle)
	return &made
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
	client  *clientState
}

// object is what the call made, which belongs to the same client.
func (r reply) object() object { return object{r.handle, r.client} }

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

// unexpected is the error for an answer that a later library gives, and this call has no place for.
func (r reply) unexpected() error {
	return &Error{Kind: ErrUnsupported, Message: fmt.Sprintf(
		"the C library answered %s (%s), which this package does not know; upgrade the package", statusName(r.status), r.message)}
}

// within names the context as the reason for a cancellation.
func (r reply) within(ctx context.Context) reply {
	if r.status == C.TICKLEASE_CANCELLED && ctx.Err() != nil {
		r.err = cancelled(ctx)
	}
	return r
}

func trigger(cancel handle) {
	briefCalls.do(func() { C.ticklease_cancel_trigger(cancel, nil) })
	nudgeBubble()
}

// alreadyCancelled makes a call return at once. One that ends something is still begun.
var alreadyCancelled = func() handle {
	cancel := C.ticklease_cancel_new()
	C.ticklease_cancel_trigger(cancel, nil)
	return cancel
}()

func (o *object) invoke(cancel handle, call function) reply {
	f := &frame{self: o.handle, cancel: cancel}
	code := call(f)
	runtime.KeepAlive(o)
	nudgeBubble()
	r := newReply(code, f.result, f.error)
	r.flag, r.client = bool(f.flag), o.client
	return r
}

// brief calls a function that does not touch the store.
func (o *object) brief(call function) reply {
	briefCalls.enter()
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
func (o *object) block(ctx context.Context, in class, call function) reply {
	if ctx.Err() == nil {
		if entered := o.client.lanes.enter(in, ctx.Done()); entered != nil {
			defer entered.leave()
			return o.interruptible(ctx, call)
		}
	}
	return reply{status: C.TICKLEASE_CANCELLED, err: cancelled(ctx)}
}

// end calls a function that ends something. It is begun whatever becomes of ctx, which the
// caller passes through forCleanup.
func (o *object) end(ctx context.Context, in class, call function) reply {
	entered := o.client.lanes.enter(in, ctx.Done())
	if entered == nil {
		return o.begin(call).within(ctx)
	}
	defer entered.leave()
	return o.interruptible(ctx, call)
}

// begin starts a function that ends something, and does not wait for it.
func (o *object) begin(call function) reply {
	briefCalls.enter()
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
