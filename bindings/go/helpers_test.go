package ticklease_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"ticklease"
	kit "ticklease/internal/testkit"
)

var errBroken = errors.New("broken")

func idle(context.Context, *ticklease.Tick) error { return nil }

func second[T any](_ T, err error) error { return err }

func third[T, U any](_ T, _ U, err error) error { return err }

func acquire(t *testing.T, client *ticklease.Client, key string, options ...ticklease.Option) *ticklease.Lease {
	t.Helper()
	lease, skip, err := client.TryAcquire(t.Context(), key, options...)
	if lease == nil {
		t.Fatalf("%s was not granted: %v, %v", key, skip, err)
	}
	return lease
}

// lose makes the holder find out that its lease was revoked.
func lose(client *ticklease.Client, lease *ticklease.Lease) {
	kit.Must(client.Revoke(context.Background(), lease.Key()))
	_ = lease.Renew(context.Background())
}

func is(t *testing.T, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Fatalf("got %v, want %v", err, target)
		}
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is not in %q", part, text)
	}
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func panicOf(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func lastRun(t *testing.T, job *ticklease.Job) ticklease.Run {
	t.Helper()
	if run := kit.Must(job.Status(t.Context())).LastRun; run != nil {
		return *run
	}
	return ticklease.Run{}
}
