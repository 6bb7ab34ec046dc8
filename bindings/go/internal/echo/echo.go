// Package echo bounds the caller's text where the package or an adapter repeats it.
package echo

import (
	"fmt"
	"strings"
)

// limit is what the store keeps of a failure's text.
const limit = 2 << 10

// Cut returns text, or its start and its length if it is long.
func Cut(text string) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s… (%d bytes)", strings.ToValidUTF8(text[:limit], ""), len(text))
}

// CutError returns err, or one that wraps it with a message that is cut.
func CutError(err error) error {
	if text := fmt.Sprint(err); len(text) > limit {
		return cutError{Cut(text), err}
	}
	return err
}

type cutError struct {
	text  string
	whole error
}

func (e cutError) Error() string { return e.text }

func (e cutError) Unwrap() error { return e.whole }
