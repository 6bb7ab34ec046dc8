package ticklease

import (
	"encoding/json"
	"strings"
	"time"

	"ticklease/internal/native"
)

func fitForC(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", `\0`), "\uFFFD")
}

// timeMicros converts the time that an error calls what. To C, 0 means that there is none.
func timeMicros(what string, at time.Time) (int64, error) {
	if at.Unix() <= 0 || at.Year() > 9999 {
		return 0, invalid("%s is %v; it must be after 1970 and before the year 10000", what, at)
	}
	return at.UnixMicro(), nil
}

func fireTimeMicros(at time.Time) (int64, error) { return timeMicros("the fire time", at) }

// checkNotNegative guards a number that is unsigned in C.
func checkNotNegative(what string, number int) error {
	if number < 0 {
		return invalid("%s is %d; it must not be negative", what, number)
	}
	return nil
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
