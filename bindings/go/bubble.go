package ticklease

import (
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
	calls   map[*queuedCall]struct{}
	replies []func()
	woken   chan struct{}
}

// bubbles has those with a queued call under way. Its mutex guards their fields too.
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
		sleepInRealTime(shortestStep)
	}
}

func sleepInRealTime(length time.Duration) {
	if !inBubble() {
		time.Sleep(length)
		return
	}
	sleepThread(length)
}

// joinBubble has the call's reply relayed to this goroutine's bubble, if it is in one.
func joinBubble(c *queuedCall) {
	id := bubbleID()
	if id == "" {
		return
	}
	bubbles.Lock()
	defer bubbles.Unlock()
	if c.bubble = bubbles.byID[id]; c.bubble == nil {
		c.bubble = &bubble{id: id, calls: map[*queuedCall]struct{}{}, woken: make(chan struct{}, 1)}
		bubbles.byID[id] = c.bubble
		bubbles.count.Add(1)
		go c.bubble.relay()
	}
	c.bubble.calls[c] = struct{}{}
}

// deliver has onReply called where the call was made. Any goroutine may call it.
func (c *queuedCall) deliver(r reply) {
	if c.bubble == nil {
		c.onReply(r)
		return
	}
	bubbles.Lock()
	defer bubbles.Unlock()
	delete(c.bubble.calls, c)
	c.bubble.replies = append(c.bubble.replies, func() { c.onReply(r) })
}

// wakeRelay follows whatever may have made a call due. A relay that slept through that would
// never wake if the test returned next, since that stops the bubble's clock.
func wakeRelay() {
	if bubbles.count.Load() == 0 {
		return
	}
	id := bubbleID()
	bubbles.Lock()
	defer bubbles.Unlock()
	if b := bubbles.byID[id]; b != nil {
		select {
		case b.woken <- struct{}{}:
		default:
		}
	}
}

func (b *bubble) relay() {
	for {
		sleepInRealTime(shortestStep)
		replies, calls := b.take()
		switch {
		case len(replies) > 0:
			for _, deliver := range replies {
				deliver()
			}
		case len(calls) == 0:
			return
		case !slices.ContainsFunc(calls, func(c *queuedCall) bool { return c.isDue() }):
			select {
			case <-time.After(nextStep(calls)):
			case <-b.woken:
			}
		}
	}
}

// take forgets the bubble if there is nothing left.
func (b *bubble) take() (replies []func(), calls []*queuedCall) {
	bubbles.Lock()
	defer bubbles.Unlock()
	replies, b.replies = b.replies, nil
	if len(replies) == 0 && len(b.calls) == 0 {
		delete(bubbles.byID, b.id)
		bubbles.count.Add(-1)
	}
	return replies, slices.Collect(maps.Keys(b.calls))
}

// nextStep doubles once no call asks for the real pace, so that a test's long sleep is soon over.
func nextStep(calls []*queuedCall) time.Duration {
	step := longestStep
	for _, c := range calls {
		step = min(step, time.Since(c.pacedUntil))
	}
	return max(step, shortestStep)
}
