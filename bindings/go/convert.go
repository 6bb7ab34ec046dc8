package ticklease

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"ticklease/internal/native"
)

// failureText returns the text of the work's error, made fit for C, or nil for a success.
func failureText(failure error) *string {
	if failure == nil {
		return nil
	}
	text := strings.ToValidUTF8(strings.ReplaceAll(fmt.Sprint(failure), "\x00", `\0`), "\uFFFD")
	return &text
}

// fireTimeMicros converts a fire time. To C, 0 means that there is none.
func fireTimeMicros(at time.Time) (int64, error) {
	if at.Unix() <= 0 || at.Year() > 9999 {
		return 0, invalid("the fire time is %v; it must be after 1970 and before the year 10000", at)
	}
	return at.UnixMicro(), nil
}

func decode[T any](report []byte) (value T, err error) {
	if err := json.Unmarshal(report, &value); err != nil {
		return value, &Error{Kind: ErrInternal, Message: "a report cannot be read: " + err.Error()}
	}
	return value, nil
}

// report decodes the JSON that a call gave.
func report[T any](r reply) (value T, err error) {
	if r.err != nil {
		return value, r.err
	}
	return decode[T](native.TakeText(r.Handle))
}
