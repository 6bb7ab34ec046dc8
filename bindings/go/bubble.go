package ticklease

// #include <poll.h>
import "C"

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A bubble is what this package has in one bubble of testing/synctest.
//
// Only a bubble's own goroutines may touch its channels and contexts, so replies come in through
// a relay that runs there. The relay cannot just wait for them: the bubble's clock stands still
// while a goroutine waits for the outside, and the bubble panics once all wait for each other. So
// it sleeps on the real clock and on the bubble's in turn.
type bubble struct {
	id      string
	waits   map[*wait]struct{}
	replies []func()
	nudged  chan struct{}
}

// bubbles has those with a wait under way. Its mutex guards their fields too.
var bubbles = struct {
	sync.Mutex
	byID  map[string]*bubble
	count atomic.Int32
}{byID: map[string]*bubble{}}

const (
	// shortestStep is each real sleep of a relay, and its shortest in the bubble.
	shortestStep = 2 * time.Millisecond
	longestStep  = time.Hour
	// realPace is how long a call or a loop keeps the bubble's clock from outrunning the real one,
	// so that a test's timeouts do not fire before the store could answer.
	realPace = 5 * time.Second
)

// bubbleID names this goroutine's bubble, and is empty outside one. Go has no call for it, but
// leaves the monotonic reading out of a bubble's time, and numbers the bubble in a stack's heading.
func bubbleID() string {
	if now := time.Now(); now != now.Round(0) {
		return ""
	}
	stack := make([]byte, 256)
	heading, _, _ := strings.Cut(string(stack[:runtime.Stack(stack, false)]), "\n")
	_, rest, _ := strings.Cut(heading, "synctest bubble ")
	return strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789"))
}

func inBubble() bool { return bubbleID() != "" }

// outsideBubble calls f, which must be brief, so that the goroutines and channels that it makes
// belong to no bubble. A cleanup is the one way out that synctest gives.
func outsideBubble(f func()) {
	if !inBubble() {
		f()
		return
	}
	var pending atomic.Pointer[func()]
	pending.Store(&f)
	runtime.AddCleanup(new(*byte), func(pending *atomic.Pointer[func()]) {
		(*pending.Load())()
		pending.Store(nil)
	}, &pending)
	for pending.Load() != nil {
		runtime.GC()
		sleepInRealTime()
	}
}

func sleepInRealTime() { C.poll(nil, 0, C.int(shortestStep.Milliseconds())) }

// relayed returns a function for any goroutine to call once, which has w handle the reply where
// relayed was called.
func relayed(w *wait) func(reply) {
	id := bubbleID()
	if id == "" {
		return w.handle
	}
	bubbles.Lock()
	defer bubbles.Unlock()
	b := bubbles.byID[id]
	if b == nil {
		b = &bubble{id: id, waits: map[*wait]struct{}{}, nudged: make(chan struct{}, 1)}
		bubbles.byID[id] = b
		bubbles.count.Add(1)
		go b.relay()
	}
	b.waits[w] = struct{}{}
	b.nudge()
	return func(r reply) {
		bubbles.Lock()
		defer bubbles.Unlock()
		delete(b.waits, w)
		b.replies = append(b.replies, func() { w.handle(r) })
	}
}

// nudgeBubble follows whatever may have made a wait due. A relay that slept through that would
// never wake if the test returned next, since that stops the bubble's clock.
func nudgeBubble() {
	if bubbles.count.Load() == 0 {
		return
	}
	id := bubbleID()
	bubbles.Lock()
	defer bubbles.Unlock()
	if b := bubbles.byID[id]; b != nil {
		b.nudge()
	}
}

func (b *bubble) nudge() {
	select {
	case b.nudged <- struct{}{}:
	default:
	}
}

func (b *bubble) relay() {
	for {
		sleepInRealTime()
		replies, waits := b.take()
		switch {
		case len(replies) > 0:
			for _, handle := range replies {
				handle()
			}
		case len(waits) == 0:
			return
		case !slices.ContainsFunc(waits, func(w *wait) bool { return w.isDue() }):
			select {
			case <-time.After(nextStep(waits)):
			case <-b.nudged:
			}
		}
	}
}

// take forgets the bubble if there is nothing left.
func (b *bubble) take() (replies []func(), waits []*wait) {
	bubbles.Lock()
	defer bubbles.Unlock()
	replies, b.replies = b.replies, nil
	if len(replies) == 0 && len(b.waits) == 0 {
		delete(bubbles.byID, b.id)
		bubbles.count.Add(-1)
	}
	return replies, slices.Collect(maps.Keys(b.waits))
}

// nextStep doubles once no wait asks for the real pace, so that a test's long sleep is soon over.
func nextStep(waits []*wait) time.Duration {
	step := longestStep
	for _, w := range waits {
		step = min(step, time.Since(w.pacedUntil))
	}
	return max(step, shortestStep)
}

// patiently makes a blocking call that waits for the caller's work. In a bubble it does so from
// outside, or the clock that the work may be sleeping on would stand still.
func patiently(ctx context.Context, call func(context.Context) reply) reply {
	if !inBubble() {
		return call(ctx)
	}
	detached, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		cancel()
		nudgeBubble()
	})()
	replies := make(chan reply, 1)
	deliver := relayed(&wait{
		handle:     func(r reply) { replies <- r },
		isDue:      func() bool { return ctx.Err() != nil },
		pacedUntil: time.Now().Add(realPace),
	})
	outsideBubble(func() { go func() { deliver(call(detached)) }() })
	return (<-replies).within(ctx)
}
