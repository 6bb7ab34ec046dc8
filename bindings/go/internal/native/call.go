package native

import (
	"bytes"
	"cmp"
	"sync/atomic"
	"unsafe"
)

// Answer is a status with what its error object said. The zero Answer is a success.
type Answer struct {
	Status  Status
	Message string
	Kind    string // Only for an error.
	Details []byte // JSON, only for a positive status.
}

// takeAnswer copies an error object, if there is one, and frees it.
func takeAnswer(status Status, object Handle) Answer {
	if object == 0 {
		return Answer{Status: status}
	}
	defer Free(object)
	if status > 0 {
		return Answer{Status: status, Message: ErrorMessage(object), Details: []byte(ErrorDetails(object))}
	}
	// A kind that has no status of its own comes with the nearest one.
	return Answer{Status: status, Message: ErrorMessage(object), Kind: cmp.Or(ErrorKindName(object), StatusName(status))}
}

func refuseNUL(argument string) Answer {
	return Answer{Status: StatusInvalidArgument, Kind: "invalid_argument", Message: "there is a NUL in the " + argument}
}

// TakeText copies a text object, and frees it. It returns nil only for 0.
func TakeText(text Handle) []byte {
	if text == 0 {
		return nil
	}
	defer Free(text)
	return bytes.Clone(unsafe.Slice(TextData(text), TextLength(text)))
}

// Call is a function with all its arguments but its object and its canceller.
type Call func(object, cancel Handle) outputs

// outputs are what the C function of a [Call] wrote.
type outputs struct {
	status        Status
	handle, error Handle
	flag          bool
	withNUL       string // The argument that kept it from being called, if any.
}

// Result is what a [Call] gave. The caller frees its Handle.
type Result struct {
	Answer
	Handle Handle
	Flag   bool
}

func (o outputs) take() Result {
	if o.withNUL != "" {
		return Result{Answer: refuseNUL(o.withNUL)}
	}
	return Result{takeAnswer(o.status, o.error), o.handle, o.flag}
}

// TakeEvent returns the result that an event of a queue carries.
func TakeEvent(status Status, object Handle) Result {
	if status == StatusOK {
		return Result{Handle: object, Flag: true}
	}
	return Result{Answer: takeAnswer(status, object)}
}

// Block makes the call, and occupies a thread until it ends.
func (c Call) Block(object, cancel Handle) Result { return c(object, cancel).take() }

// Start makes the call with a canceller that has it return at once: one that is async, or triggered.
func (c Call) Start(object, cancel Handle) Result {
	enterShortCall()
	written := c(object, cancel)
	leaveShortCall()
	return written.take()
}

// Go starts another thread whenever a C call is slow to return. Even calls that wait for nothing
// are slow in a crowd, so only this many are made at once.
const mostShortCalls = 8

var (
	shortCalls atomic.Int32 // Those under way, and those that wait for a turn.
	turns      = make(chan struct{}, mostShortCalls)
)

func enterShortCall() {
	if shortCalls.Add(1) > mostShortCalls {
		<-turns
	}
}

func leaveShortCall() {
	if shortCalls.Add(-1) >= mostShortCalls {
		turns <- struct{}{}
	}
}
