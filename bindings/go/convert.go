package ticklease

// #include <ticklease.h>
import "C"

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"runtime"
	"strings"
	"time"
	"unsafe"
)

// cString returns text with a NUL after it, in Go's memory: the library keeps no pointer.
func cString(what, text string) (C.ticklease_string, error) {
	if strings.IndexByte(text, 0) >= 0 {
		return nil, invalid("%s has a NUL in it", what)
	}
	terminated := make([]byte, len(text)+1)
	copy(terminated, text)
	return C.ticklease_string(unsafe.Pointer(&terminated[0])), nil
}

// cKeys returns an array of strings, which C may read until pinner is unpinned.
func cKeys(keys []string, pinner *runtime.Pinner) (*C.ticklease_string, error) {
	array := make([]C.ticklease_string, len(keys))
	for i, key := range keys {
		text, err := cString("a key", key)
		if err != nil {
			return nil, err
		}
		pinner.Pin(unsafe.Pointer(text))
		array[i] = text
	}
	return unsafe.SliceData(array), nil
}

func cBytes(bytes []byte) (unsafe.Pointer, C.size_t) {
	// A copy, because cgo refuses a slice of an array that shares a struct with pointers.
	own := append([]byte{}, bytes...)
	return unsafe.Pointer(unsafe.SliceData(own)), C.size_t(len(own))
}

// cFailure returns the text of the work's error, made fit for C, or NULL for a success.
func cFailure(failure error) C.ticklease_string {
	if failure == nil {
		return nil
	}
	text, _ := cString("", strings.ToValidUTF8(strings.ReplaceAll(fmt.Sprint(failure), "\x00", `\0`), "\uFFFD"))
	return text
}

// pieceLength bounds one call of a listing, and so the JSON that the library and Go hold at once.
const pieceLength = 1000

// list gathers up to limit items, or all for 0, a piece at a time.
func list[T any](after string, limit int, read func(from C.ticklease_string, count C.size_t) reply) (Page[T], error) {
	if limit < 0 {
		return Page[T]{}, invalid("limit is %d; it must not be negative", limit)
	}
	limit = cmp.Or(limit, math.MaxInt)
	page := Page[T]{Items: []T{}, Next: after}
	for {
		from, err := cString("after", page.Next)
		if err != nil {
			return Page[T]{}, err
		}
		if page.Next == "" {
			from = nil
		}
		piece, err := report[Page[T]](read(from, C.size_t(min(limit-len(page.Items), pieceLength))))
		if err != nil {
			return Page[T]{}, err
		}
		page = Page[T]{append(page.Items, piece.Items...), piece.Next}
		if page.Next == "" || len(page.Items) >= limit {
			return page, nil
		}
	}
}

// cTime converts a fire time. To C, 0 means that there is none.
func cTime(at time.Time) (C.int64_t, error) {
	if at.Unix() <= 0 || at.Year() > 9999 {
		return 0, invalid("the fire time is %v; it must be after 1970 and before the year 10000", at)
	}
	return C.int64_t(at.UnixMicro()), nil
}

// takeBytes copies a text object, and frees it.
func takeBytes(text handle) []byte {
	defer free(text)
	return C.GoBytes(unsafe.Pointer(C.ticklease_text_data(text)), C.int(C.ticklease_text_length(text)))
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
	return decode[T](takeBytes(r.handle))
}

// skipOf returns why a try was not granted. Both results are nil if it was.
func skipOf(r reply) (*Skip, error) {
	if r.err != nil || r.status == C.TICKLEASE_OK {
		return nil, r.err
	}
	skip, err := decode[*Skip](r.details)
	if skip == nil {
		return nil, cmp.Or[error](err, &Error{Kind: ErrInternal, Message: r.message})
	}
	skip.message = r.message
	return skip, nil
}
