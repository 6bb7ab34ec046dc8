package ticklease

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"ticklease/internal/echo"
	"ticklease/internal/native"
)

// task hands out work. Whoever takes that work frees the task, which also stops it.
type task struct {
	object
	began   time.Time
	working atomic.Int32 // The leases whose work has not returned.
	stopped atomic.Bool
	freed   atomic.Bool
	// works has the leaseWork for each tag. Only a scheduler's ticks have a tag but 0.
	works sync.Map
}

type leaseWork func(context.Context, *Lease) error

func errNoWork() error { return invalid("the function to call is nil") }

// startTask calls a function that makes a task. That touches no store, and so needs no canceller.
func (o *object) startTask(ctx context.Context, start native.Call) (*task, error) {
	if ctx.Err() != nil {
		return nil, cancelled(ctx)
	}
	r := o.call(context.Background(), start)
	if r.err != nil {
		return nil, r.err
	}
	return &task{object: r.object(), began: time.Now()}, nil
}

// next gives work, or how the task ended.
func (t *task) next() reply {
	for {
		r := t.await(context.Background(), native.TaskNext(), &queuedCall{
			isDue:      func() bool { return (t.stopped.Load() || t.client.closed.Load()) && t.working.Load() == 0 },
			pacedUntil: t.began.Add(realPace),
		})
		switch {
		case r.Status == native.StatusTagDone:
			tag, _ := decode[uint64](r.Details)
			t.works.Delete(tag)
			continue
		case r.Status > 0 && r.Status != native.StatusDone:
			r.err = r.unexpected()
		}
		return r
	}
}

// stop does not wait: next tells how the task ended. After free it does nothing.
func (t *task) stop() {
	t.stopped.Store(true)
	t.callCancelled(native.TaskStop())
}

func (t *task) free() {
	t.freed.Store(true)
	free(t.handle)
}

// perform runs work that the caller has counted in working, and hands the result back to the task
// however the work ends.
func (t *task) perform(ctx context.Context, lease *Lease, work leaseWork) {
	ctx, cancel := lease.Context(ctx)
	var err error
	hasReturned := false
	defer func() {
		cancel()
		if !hasReturned {
			err = newUnwound("the work panicked, or ended its goroutine", nil)
		}
		failure := failureText(err)
		t.working.Add(-1)
		lease.object.callCancelled(native.LeaseFinish(failure))
	}()
	err = work(ctx, lease)
	hasReturned = true
}

// recovered turns a panic into *err, on goroutines where no caller could recover it. Defer it.
func recovered(name string, err *error) {
	if value := recover(); value != nil {
		text := echo.Cut(fmt.Sprint(value))
		*err = newUnwound("panic: "+text, value)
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

// startLoop takes the work for tag 0, which a scheduler does not have.
func (o *object) startLoop(ctx context.Context, name string, work leaseWork, start native.Call) (*Running, error) {
	loop, err := o.startTask(ctx, start)
	if err != nil {
		return nil, err
	}
	if _, err := retainBackground(); err != nil {
		loop.free()
		return nil, err
	}
	loop.works.Store(uint64(0), work)
	running := &Running{task: loop, name: name, ended: make(chan struct{})}
	goCounted(func() {
		defer releaseBackground()
		running.serve(ctx)
	})
	return running, nil
}

func (r *Running) serve(ctx context.Context) {
	defer close(r.ended)
	defer r.task.free()
	defer context.AfterFunc(ctx, r.task.stop)()
	values := context.WithoutCancel(ctx)
	for {
		next := r.task.next()
		if next.err != nil || next.Status != native.StatusOK {
			r.end(next.err)
			return
		}
		// The work is looked up before the next event, which may delete it.
		tag, _ := native.LeaseTag(next.Handle)
		work, _ := r.task.works.Load(tag)
		r.task.working.Add(1)
		go r.task.perform(values, taskLease(next), func(ctx context.Context, lease *Lease) (err error) {
			defer recovered(lease.Key(), &err)
			return work.(leaseWork)(ctx, lease)
		})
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
