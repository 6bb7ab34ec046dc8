package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"ticklease/internal/echo"
)

// task hands out work. Whoever takes that work frees the task, which also stops it.
type task struct {
	object
	began   time.Time
	working atomic.Int32 // The leases whose work has not returned.
	stopped atomic.Bool
	freed   atomic.Bool
}

type leaseWork func(context.Context, *Lease) error

var errUnwound = errors.New("the work panicked, or ended its goroutine")

func errNoWork() error { return invalid("the function to call is nil") }

// startTask calls a function that makes a task, which touches no store.
func (o *object) startTask(ctx context.Context, start function) (*task, error) {
	if ctx.Err() != nil {
		return nil, cancelled(ctx)
	}
	r := o.brief(start)
	if r.err != nil {
		return nil, r.err
	}
	return &task{object: r.object(), began: time.Now()}, nil
}

// next gives work, or how the task ended.
func (t *task) next() reply {
	r := t.await(context.Background(), submitNext, &wait{
		isDue:      func() bool { return (t.stopped.Load() || t.client.closed.Load()) && t.working.Load() == 0 },
		pacedUntil: t.began.Add(realPace),
	})
	return r.ofTask()
}

// ofTask leaves a reply that is work, the end or an error.
func (r reply) ofTask() reply {
	if r.err == nil && r.status != C.TICKLEASE_OK && r.status != C.TICKLEASE_DONE {
		r.err = r.unexpected()
	}
	return r
}

// nextSoon is next for a single try. If ctx ends first, the task stops and no tick is used up.
func (t *task) nextSoon(ctx context.Context) reply {
	return t.awaitSoon(ctx, func(f *frame) status {
		return C.ticklease_task_next(f.self, f.cancel, &f.result, &f.error)
	}, submitNext)
}

func submitNext(f *frame, queue handle, tag C.uint64_t) status {
	return C.ticklease_task_next_async(f.self, f.cancel, queue, tag, &f.error)
}

// stop does not wait: next tells how the task ended. After free it does nothing.
func (t *task) stop() {
	t.stopped.Store(true)
	t.begin(func(f *frame) status { return C.ticklease_task_stop(f.self, f.cancel, &f.error) })
}

func (t *task) free() {
	t.freed.Store(true)
	briefCalls.do(func() { free(t.handle) })
}

// perform runs work that the caller has counted in working, and hands the result back to the task
// however the work ends.
func (t *task) perform(ctx context.Context, lease *Lease, work leaseWork) (err error) {
	ctx, cancel := lease.Context(ctx)
	err = errUnwound
	defer func() {
		cancel()
		finish := finishing(err)
		t.working.Add(-1)
		lease.object.brief(finish)
	}()
	return work(ctx, lease)
}

// recovered turns a panic into *err, on goroutines where no caller could recover it. Defer it.
func recovered(name string, err *error) {
	if value := recover(); value != nil {
		text := echo.Cut(fmt.Sprint(value))
		*err = errors.New("panic: " + text)
		logOwn(slog.LevelError, "the work panicked", "name", name, "panic", text, "stack", string(debug.Stack()))
	}
}

// Running is a job's loop or a candidacy, in the background.
type Running struct {
	task  *task
	name  string
	ended chan struct{}
	err   error
}

func (o *object) startLoop(ctx context.Context, name string, work leaseWork, start function) (*Running, error) {
	loop, err := o.startTask(ctx, start)
	if err != nil {
		return nil, err
	}
	if _, err := retainBackground(); err != nil {
		loop.free()
		return nil, err
	}
	running := &Running{task: loop, name: name, ended: make(chan struct{})}
	goCounted(func() {
		defer releaseBackground()
		running.serve(ctx, func(ctx context.Context, lease *Lease) (err error) {
			defer recovered(lease.Key(), &err)
			return work(ctx, lease)
		})
	})
	return running, nil
}

func (r *Running) serve(ctx context.Context, work leaseWork) {
	defer close(r.ended)
	defer r.task.free()
	defer context.AfterFunc(ctx, r.task.stop)()
	values := context.WithoutCancel(ctx)
	for {
		next := r.task.next()
		if next.err != nil || next.status != C.TICKLEASE_OK {
			r.end(next.err)
			return
		}
		r.task.working.Add(1)
		go r.task.perform(values, lentLease(next), work)
	}
}

// end also logs a failure, since a loop in the background may have nobody waiting for it.
func (r *Running) end(err error) {
	if r.err = err; err != nil {
		logOwn(slog.LevelError, "a loop has ended with an error", "name", r.name, "error", err)
	}
}

// Stop starts nothing new, closes [Lease.Stopping], gives running work its grace, cancels its
// context, and releases the lease once it has returned. If it does not return, Stop fails with
// [ErrTimeout] and the lease is left to expire. A ctx that is already done does not cut it short.
func (r *Running) Stop(ctx context.Context) error {
	ctx = forCleanup(ctx)
	r.task.stop()
	select {
	case <-r.ended:
		return r.err
	case <-ctx.Done():
		return cancelled(ctx)
	}
}

// Wait waits until the loop has stopped, and returns what [Running.Stop] would.
func (r *Running) Wait() error {
	<-r.ended
	return r.err
}
