package ticklease

import (
	"context"
	"sync/atomic"
	"time"

	"ticklease/internal/native"
)

// Version returns the version of the C library, such as "0.2.0". In a build that loads the library,
// it does so as [Connect] would without [WithLibrary], and returns "" if that fails.
func Version() string {
	if loadLibrary("") != nil {
		return ""
	}
	return native.Version()
}

// Client is a connection to one namespace of one store. Make one for the process.
type Client struct {
	object *object
	lender *lender // Only for a client of ConnectDB.
}

// clientState is shared by a client and all that is made from it.
type clientState struct{ closed atomic.Bool }

// openClient keeps the background goroutines running until close.
func openClient() (*clientState, error) {
	if _, err := retainBackground(); err != nil {
		return nil, err
	}
	background.clients.Add(1)
	return new(clientState), nil
}

func (s *clientState) close(ctx context.Context) {
	if !s.closed.Swap(true) {
		background.clients.Add(-1)
		releaseBackground()
	}
	wakeRelay()
	flushBackground(ctx)
}

// Connect connects to the store at url, such as "postgres://db/app" or "memory://". The client
// outlives ctx. Options: [WithNamespace], [WithOwner], [WithTimeout], [WithUser], [WithPassword],
// [WithPasswordFile], [WithLazy], [WithLibrary].
func Connect(ctx context.Context, url string, options ...Option) (*Client, error) {
	options, err := useLibrary(options)
	if err != nil {
		return nil, err
	}
	state, err := openClient()
	if err != nil {
		return nil, err
	}
	r := withOptions(options, func(settings handle) reply {
		return (&object{client: state}).call(ctx, native.Connect(url, settings))
	})
	if r.err != nil {
		state.close(ctx)
		return nil, r.err
	}
	return &Client{object: newObject(r.object(), free)}, nil
}

// Close ends the client's waits, stops its loops as [Running.Stop] does, releases its leases and
// disconnects. End your own work under a plain lease first, and do not call it from a job's work,
// which it would wait for. Later calls fail with [ErrClosed]. A ctx that is already done does not
// cut it short.
//
// It waits up to 2 s for the logger to take what is queued. Once the last client is closed, none
// of the package's goroutines is left. A client of [ConnectDB] also waits up to 3 s for the pool's
// connections to be back.
func (c *Client) Close(ctx context.Context) error {
	ctx = forCleanup(ctx)
	defer c.object.client.close(ctx)
	if c.lender != nil {
		return c.lender.closeClient(ctx, c.object)
	}
	return c.object.waitForWork(ctx, native.Close()).err
}

// Info returns the client's store, namespace and owner. It makes no store call.
func (c *Client) Info(ctx context.Context) (ClientInfo, error) {
	return report[ClientInfo](c.object.call(ctx, native.Info()))
}

// Metrics returns the counts since the client connected. It makes no store call.
func (c *Client) Metrics(ctx context.Context) (Metrics, error) {
	info, err := report[struct{ Metrics Metrics }](c.object.call(ctx, native.Info()))
	return info.Metrics, err
}

// Doctor checks whether the store is set up to keep the guarantees.
func (c *Client) Doctor(ctx context.Context) ([]Finding, error) {
	return report[[]Finding](c.object.call(ctx, native.Doctor()))
}

// Advance moves the time of a store whose URL is like "memory://NAME?now=2027-01-01T02:59:00Z". On
// any other it fails with [ErrUnsupported].
//
// The loops of all the store's clients first look at their jobs. Then ticks come, retries come due
// and leases that nobody renews expire, in order. Time stands still while a loop's work runs, and
// Advance returns once all that work has ended, so do not call it from there. It fails with
// [ErrTimeout] if some work takes over a minute.
func (c *Client) Advance(ctx context.Context, by time.Duration) error {
	if by < 0 {
		return invalid("the time to advance by is %v; it must not be negative", by)
	}
	return c.object.waitForWork(ctx, native.Advance(by.Seconds())).err
}

// newNamed makes a job, an election, a semaphore or a ledger.
func (c *Client) newNamed(name string, options []Option, create func(handle, string, handle) (handle, native.Answer)) (*object, error) {
	r := withOptions(options, func(settings handle) reply {
		made, answer := create(c.object.handle, name, settings)
		return c.object.reply(native.Result{Answer: answer, Handle: made})
	})
	if r.err != nil {
		return nil, r.err
	}
	return newObject(r.object(), free), nil
}
