package ticklease

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"ticklease/internal/echo"
)

const (
	// mostCauses also ends the walk of errors that wrap each other.
	mostCauses = 16
	mostFrames = 5
)

// failureText returns what is recorded of the work's error, or nil for a success. That is its
// message, then each cause that the message leaves out, then its place if it knows one.
func failureText(failure error) *string {
	if failure == nil {
		return nil
	}
	text, place := fmt.Sprint(failure), ""
	for _, cause := range withCauses(failure) {
		message := fmt.Sprint(cause)
		if !strings.Contains(text, message) {
			text += "\ncaused by: " + echo.Cut(message)
		}
		if place == "" {
			place = placeOf(cause, message)
		}
	}
	text = fitForC(text + place)
	return &text
}

// withCauses returns err and the errors that it wraps, the nearest first.
func withCauses(err error) (found []error) {
	// Unwrap is the caller's code, and may be that of a nil pointer.
	defer func() { _ = recover() }()
	found = []error{err}
	for i := 0; i < len(found); i++ {
		var causes []error
		switch wrapper := found[i].(type) {
		case interface{ Unwrap() error }:
			causes = []error{wrapper.Unwrap()}
		case interface{ Unwrap() []error }:
			causes = wrapper.Unwrap()
		}
		for _, cause := range causes {
			if cause != nil && len(found) < mostCauses {
				found = append(found, cause)
			}
		}
	}
	return found
}

// placeOf is empty for most errors. By convention, one that has a stack prints it for %+v.
func placeOf(err error, message string) string {
	switch err := err.(type) {
	case *unwound:
		return err.place
	case fmt.Formatter:
		if details := strings.TrimLeft(strings.TrimPrefix(fmt.Sprintf("%+v", err), message), ":\n "); details != "" {
			return "\n" + echo.Cut(details)
		}
	}
	return ""
}

// unwound is the failure of work that did not return.
type unwound struct {
	message string
	place   string
	cause   error // The panic's value, if that is an error.
}

func (u *unwound) Error() string { return u.message }

func (u *unwound) Unwrap() error { return u.cause }

// newUnwound is for a deferred function, below which the stack still has the work's frames.
func newUnwound(message string, value any) error {
	failure := &unwound{message: message}
	failure.cause, _ = value.(error)
	for _, frame := range unwindingFrames() {
		failure.place += fmt.Sprintf("\nat %s (%s:%d)", frame.Function, frame.File, frame.Line)
	}
	return failure
}

// ownFunctions starts the name of each function of this package, whatever the module's path.
var ownFunctions = strings.TrimSuffix(runtime.FuncForPC(reflect.ValueOf(fitForC).Pointer()).Name(), "fitForC")

// unwindingFrames returns the work's innermost frames, from the panic or the Goexit outwards.
func unwindingFrames() (found []runtime.Frame) {
	var counters [64]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(1, counters[:])])
	isBelowUnwinding := false
	for more := true; more && len(found) < mostFrames; {
		var frame runtime.Frame
		frame, more = frames.Next()
		switch {
		case !isBelowUnwinding:
			isBelowUnwinding = slices.Contains([]string{"runtime.gopanic", "runtime.Goexit"}, frame.Function)
		case !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, ownFunctions):
			found = append(found, frame)
		}
	}
	return found
}
