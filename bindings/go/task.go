package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
)

// task hands out work. Whoever takes that work frees the task, which also stops it.
type task struct {
	object
	freed atomic.Bool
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
	return &task{object: object{r.handle}}, nil
}

// next gives work, or how the task ended.
func (t *task) next() reply { return t.await(context.Background(), submitNext) }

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
	t.begin(func(f *frame) status { return C.ticklease_task_stop(f.self, f.cancel, &f.error) })
}

func (t *task) free() {
	t.freed.Store(true)
	briefCalls.do(func() { free(t.handle) })
}

// perform runs a task's work, and hands the result back to the task however the work ends.
func perform(ctx context.Context, lease *Lease, work leaseWork) (err error) {
	ctx, cancel := lease.Context(ctx)
	err = errUnwound
	defer func() {
		cancel()
		lease.finish(context.Background(), briefCalls, err)
	}()
	return work(ctx, lease)
}

// recovered turns a panic into *err, on goroutines where no caller could recover it. Defer it.
func recovered(name string, err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("panic: %v", value)
		Logger().Error("ticklease: the work panicked", "name", name, "panic", value, "stack", string(debug.Stack()))
	}
}

// Running is a job's loop or a candidacy, in the background.
type Running struct {
	task  *task
	ended chan struct{}
	err   error
}

func (o *object) startLoop(ctx context.Context, work leaseWork, start function) (*Running, error) {
	loop, err := o.startTask(ctx, start)
	if err != nil {
		return nil, err
	}
	running := &Running{task: loop, ended: make(chan struct{})}
	go running.serve(ctx, func(ctx context.Context, lease *Lease) (err error) {
		defer recovered(lease.Key(), &err)
		return work(ctx, lease)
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
		if next.status != C.TICKLEASE_OK {
			r.err = next.err
			return
		}
		go perform(values, lentLease(next.handle), work)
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
