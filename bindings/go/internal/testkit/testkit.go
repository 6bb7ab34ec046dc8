// Package testkit holds what the tests of the package, its adapters and its examples share.
package testkit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"ticklease"
)

// Patience is how long a test waits for something that must happen.
const Patience = 2 * time.Minute

// Rarely keeps a test within one tick.
var Rarely = ticklease.Every(3000 * 24 * time.Hour)

// Space is a new namespace in a store.
type Space struct{ URL, Namespace string }

// NewSpace is in the store at TICKLEASE_TEST_URL, or else in memory.
func NewSpace() Space {
	return Space{cmp.Or(os.Getenv("TICKLEASE_TEST_URL"), "memory://tests"), Unique()}
}

// NewSpaceOn fails the test unless TICKLEASE_TEST_URL starts with scheme.
func NewSpaceOn(t testing.TB, scheme string) Space {
	t.Helper()
	space := NewSpace()
	if !strings.HasPrefix(space.URL, scheme) {
		t.Fatalf("this test needs a %s URL in TICKLEASE_TEST_URL", scheme)
	}
	return space
}

// NewSharedSpace is like NewSpace, in a store that processes can share.
func NewSharedSpace(t testing.TB) Space {
	space := NewSpace()
	if strings.HasPrefix(space.URL, "memory:") {
		space.URL = "sqlite://" + t.TempDir() + "/ticks.db"
	}
	return space
}

// Start is the time at which a manual space stands at first.
var Start = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// NewManualSpace is in a new store whose time moves only with Advance.
func NewManualSpace() Space {
	return Space{"memory://" + Unique() + "?now=" + Start.Format(time.RFC3339), Unique()}
}

// OwingJob returns an hourly job of a manual space that has run once, and is owed three more ticks.
func OwingJob(t testing.TB, client *ticklease.Client) *ticklease.Job {
	t.Helper()
	job := Must(client.Job("report", ticklease.Every(time.Hour), ticklease.WithCatchUp(24*time.Hour)))
	Must(job.TryRun(t.Context(), func(context.Context, *ticklease.Tick) error { return nil }))
	Check(t, client.Advance(t.Context(), 3*time.Hour))
	return job
}

// Unique returns a name that nothing else has.
func Unique() string { return "go_" + strings.ToLower(rand.Text()[:16]) }

// Connect returns a client that is closed when the test ends.
func (s Space) Connect(t testing.TB, owner string) *ticklease.Client {
	t.Helper()
	client, err := ticklease.Connect(t.Context(), s.URL,
		ticklease.WithNamespace(s.Namespace), ticklease.WithOwner(owner), ticklease.WithTimeout(30*time.Second))
	Check(t, err)
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	return client
}

// Environ is the environment of a child process that uses the space.
func (s Space) Environ() []string {
	return append(os.Environ(), "TICKLEASE_URL="+s.URL, "TICKLEASE_NAMESPACE="+s.Namespace)
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must returns value, or panics.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Equal ends the test unless got is want.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// Eventually waits until condition holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// Receive waits for a value, or for the channel to be closed.
func Receive[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(Patience):
		t.Fatal("timed out waiting on a channel")
		panic("unreachable")
	}
}

// Go calls f on a goroutine, and gives its result.
func Go[T any](f func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- f() }()
	return result
}

// Output collects what several goroutines write.
type Output struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.buffer.Write(p)
}

func (o *Output) String() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.buffer.String()
}

// HasLine reports whether one line has all the parts.
func (o *Output) HasLine(parts ...string) bool {
	for line := range strings.Lines(o.String()) {
		missing := false
		for _, part := range parts {
			missing = missing || !strings.Contains(line, part)
		}
		if !missing {
			return true
		}
	}
	return false
}
