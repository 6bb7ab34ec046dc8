package ticklease

import (
	"context"
	"fmt"

	"ticklease/internal/echo"
	"ticklease/internal/native"
)

// Kind classifies an [Error]. Its value is the same word in every language. A Kind is itself an
// error, to be the target of [errors.Is].
type Kind string

// The kinds of error. Later releases may add more.
const (
	ErrInvalidArgument   Kind = "invalid_argument"   // A name, an option or a URL is wrong.
	ErrUnavailable       Kind = "unavailable"        // The store cannot be reached, or cannot serve now.
	ErrTimeout           Kind = "timeout"            // The store was silent, or cancelled work did not end.
	ErrBusy              Kind = "busy"               // The time given by WithWait ran out.
	ErrAuth              Kind = "auth"               // The credentials are wrong, or lack a right.
	ErrLeaseLost         Kind = "lease_lost"         // The lease is no longer held.
	ErrClockSkew         Kind = "clock_skew"         // Two clocks disagree by more than a minute.
	ErrUnsupported       Kind = "unsupported"        // The store, as it is set up, cannot do this.
	ErrIncompatibleStore Kind = "incompatible_store" // Stored data is damaged, or in a newer format.
	ErrCancelled         Kind = "cancelled"          // The context ended, or a stop's grace ran out.
	ErrClosed            Kind = "closed"             // The client was closed, or the scheduler stopped.
	ErrInternal          Kind = "internal"           // A fault in ticklease.
)

// Error returns the kind's name.
func (k Kind) Error() string { return string(k) }

// Error is the type of every error that ticklease makes.
type Error struct {
	// Kind is stable from release to release.
	Kind Kind
	// Message names the cause and the cure. Its wording may change.
	Message string

	cause error
}

// Error returns the message.
func (e *Error) Error() string { return "ticklease: " + e.Message }

// Is reports whether target is the error's [Kind].
func (e *Error) Is(target error) bool { return target == error(e.Kind) }

// IsTransient reports whether trying again may help. A write that failed so may have been applied.
func (e *Error) IsTransient() bool { return e.Kind == ErrUnavailable || e.Kind == ErrTimeout }

// Unwrap returns the context's error and cause, if a context ended the call.
func (e *Error) Unwrap() error { return e.cause }

// errorOf returns nil unless the status is that of an error.
func errorOf(answer native.Answer) error {
	if answer.Status >= 0 {
		return nil
	}
	return &Error{Kind: Kind(answer.Kind), Message: answer.Message}
}

func invalid(format string, args ...any) error {
	return &Error{Kind: ErrInvalidArgument, Message: fmt.Sprintf(format, args...)}
}

// cancelled is the error of a call that ctx ended.
func cancelled(ctx context.Context) error {
	cause := ctx.Err()
	if reason := context.Cause(ctx); reason != cause {
		cause = fmt.Errorf("%w: %w", cause, reason)
	}
	return &Error{Kind: ErrCancelled, Message: "the call was cancelled: " + echo.Cut(fmt.Sprint(cause)), cause: cause}
}
