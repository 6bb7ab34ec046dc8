package ticklease

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// Of the records with one message, the first few of a period are logged and the rest are counted,
// as the library does with its own.
const (
	repeatsLogged = 10
	repeatsPeriod = time.Second
)

type ownRecord struct {
	level   slog.Level
	message string
	args    []any
}

// repeats counts the records with one message in a period.
type repeats struct {
	count int
	last  ownRecord
	since time.Time // Set by the forwarder, whose clock is never a bubble's.
}

// ownLog queues the records that this package makes itself, so that the
// logger never runs on a goroutine that something else depends on.
var ownLog = struct {
	sync.Mutex
	queued    []ownRecord
	byMessage map[string]*repeats
}{byMessage: map[string]*repeats{}}

// logOwn takes a constant message, which bounds the queue.
func logOwn(level slog.Level, message string, args ...any) {
	// Work can outlive its client, and with it the forwarder.
	if _, err := retainBackground(); err == nil {
		defer releaseBackground()
	}
	ownLog.Lock()
	defer ownLog.Unlock()
	seen := ownLog.byMessage[message]
	if seen == nil {
		seen = new(repeats)
		ownLog.byMessage[message] = seen
	}
	seen.last = ownRecord{level, message, args}
	if seen.count++; seen.count <= repeatsLogged {
		ownLog.queued = append(ownLog.queued, seen.last)
	}
}

// forwardOwn logs what is queued, and sums up the periods that are over, or all for a flush.
func forwardOwn(isFlush bool) {
	sumUpRepeats(isFlush)
	for record, found := takeOwn(); found; record, found = takeOwn() {
		Logger().Log(context.Background(), record.level, "ticklease: "+record.message, record.args...)
	}
}

func sumUpRepeats(isFlush bool) {
	ownLog.Lock()
	defer ownLog.Unlock()
	for message, seen := range ownLog.byMessage {
		if seen.since.IsZero() {
			seen.since = time.Now()
		}
		if !isFlush && time.Since(seen.since) < repeatsPeriod {
			continue
		}
		delete(ownLog.byMessage, message)
		more := seen.count - repeatsLogged
		if more > 1 {
			seen.last.message = fmt.Sprintf("%d more records like this one, the last: %s", more, message)
		}
		if more > 0 {
			ownLog.queued = append(ownLog.queued, seen.last)
		}
	}
}

func takeOwn() (record ownRecord, found bool) {
	ownLog.Lock()
	defer ownLog.Unlock()
	if len(ownLog.queued) == 0 {
		return record, false
	}
	record, ownLog.queued = ownLog.queued[0], ownLog.queued[1:]
	return record, true
}
