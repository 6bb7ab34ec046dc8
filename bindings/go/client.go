package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"sync/atomic"
)

// Client is a connection to one namespace of one store. Make one for the process.
type Client struct{ object *object }

// clientState is shared by a client and all that is made from it.
type clientState struct {
	lanes  ownLanes
	closed atomic.Bool
}

// openClient keeps the background goroutines running until close.
func openClient() (state *clientState, err error) {
	// A client that is made in a bubble may outlive it.
	outsideBubble(func() {
		if _, err = retainBackground(); err == nil {
			background.clients.Add(1)
			state = &clientState{lanes: newOwnLanes()}
		}
	})
	return state, err
}

func (s *clientState) close(ctx context.Context) {
	if !s.closed.Swap(true) {
		background.clients.Add(-1)
		releaseBackground()
	}
	settle(ctx)
}

// Connect connects to the store at url, such as "postgres://db/app" or "memory://". The client
// outlives ctx. Options: [WithNamespace], [WithOwner], [WithTimeout].
func Connect(ctx context.Context, url string, options ...Option) (*Client, error) {
	settings, err := cOptions(options)
	if err != nil {
		return nil, err
	}
	defer freeOptions(settings)
	state, err := openClient()
	if err != nil {
		return nil, err
	}
	r := (&object{client: state}).named(ctx, "the URL", url, func(f *frame, url C.ticklease_string) status {
		return C.ticklease_connect(url, settings, f.cancel, &f.result, &f.error)
	})
	if r.err != nil {
		patiently(ctx, func(ctx context.Context) reply {
			state.close(ctx)
			return reply{}
		})
		return nil, r.err
	}
	return &Client{newObject(r, free)}, nil
}

// Close ends the client's waits, stops its loops as [Running.Stop] does, releases its leases and
// disconnects. End your own work under a plain lease first, and do not call it from a job's work,
// which it would wait for. Later calls fail with [ErrClosed]. A ctx that is already done does not
// cut it short.
//
// It waits up to 2 s for the logger to take what is queued. Once the last client is closed, none
// of the package's goroutines is left.
func (c *Client) Close(ctx context.Context) error {
	return patiently(forCleanup(ctx), func(ctx context.Context) reply {
		defer c.object.client.close(ctx)
		return c.object.end(ctx, closeCalls, func(f *frame) status {
			return C.ticklease_close(f.self, f.cancel, &f.error)
		})
	}).err
}

// Info returns the client's store, namespace and owner. It makes no store call.
func (c *Client) Info(ctx context.Context) (ClientInfo, error) {
	return report[ClientInfo](c.info(ctx))
}

// Metrics returns the counts since the client connected. It makes no store call.
func (c *Client) Metrics(ctx context.Context) (Metrics, error) {
	info, err := report[struct{ Metrics Metrics }](c.info(ctx))
	return info.Metrics, err
}

func (c *Client) info(ctx context.Context) reply {
	return c.object.block(ctx, localCalls, func(f *frame) status {
		return C.ticklease_info(f.self, f.cancel, &f.result, &f.error)
	})
}

// Doctor checks whether the store is set up to keep the guarantees.
func (c *Client) Doctor(ctx context.Context) ([]Finding, error) {
	return report[[]Finding](c.object.block(ctx, storeCalls, func(f *frame) status {
		return C.ticklease_doctor(f.self, f.cancel, &f.result, &f.error)
	}))
}

// derive makes a job, an election or a ledger.
func (c *Client) derive(name string, options []Option, call func(*frame, C.ticklease_string, handle) status) (*object, error) {
	text, err := cString("the name", name)
	if err != nil {
		return nil, err
	}
	settings, err := cOptions(options)
	if err != nil {
		return nil, err
	}
	defer freeOptions(settings)
	r := c.object.brief(func(f *frame) status { return call(f, text, settings) })
	if r.err != nil {
		return nil, r.err
	}
	return newObject(r, free), nil
}
