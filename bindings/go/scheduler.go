package ticklease

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"ticklease/internal/native"
)

// Scheduler runs the loops of any number of jobs on one timer, under one concurrency limit.
type Scheduler struct {
	running *Running
	lastTag atomic.Uint64
}

// Scheduler starts a scheduler with no jobs. It claims a tick only while fewer than concurrency
// are running, so a full replica leaves ticks to others. ctx is as for [Job.Start].
func (c *Client) Scheduler(ctx context.Context, concurrency int) (*Scheduler, error) {
	if concurrency < 0 {
		return nil, invalid("concurrency is %d; it must be positive", concurrency)
	}
	running, err := c.object.startLoop(ctx, "scheduler", nil, native.SchedulerStart(concurrency))
	if err != nil {
		return nil, err
	}
	return &Scheduler{running: running}, nil
}

// Add starts the job's loop. It makes no store call. Adding a name twice is [ErrInvalidArgument].
func (s *Scheduler) Add(job *Job, work Work) error {
	if job == nil || work == nil {
		return invalid("the job or its work is nil")
	}
	defer runtime.KeepAlive(job)
	tag, task := s.lastTag.Add(1), s.running.task
	// The work is noted first, since a tick can come before the call returns.
	task.works.Store(tag, leaseWork(work.underLease))
	err := task.call(context.Background(), native.SchedulerAddTagged(job.object.handle, tag)).err
	if err != nil {
		task.works.Delete(tag)
	}
	return s.unlessStopped(err)
}

// Remove stops the job called name as [Running.Stop] does, and reports whether the scheduler had
// it. The job's record stays in the store.
func (s *Scheduler) Remove(ctx context.Context, name string) (wasThere bool, err error) {
	r := s.running.task.waitForWork(forCleanup(ctx), native.SchedulerRemove(name))
	return r.Flag, s.unlessStopped(r.err)
}

// Names returns the names of the scheduler's jobs, in byte order.
func (s *Scheduler) Names(ctx context.Context) ([]string, error) {
	page, err := s.NamesPage(ctx, "", 0)
	return page.Items, err
}

// NamesPage is [Scheduler.Names] for up to limit names (0 for all) that sort after after.
func (s *Scheduler) NamesPage(ctx context.Context, after string, limit int) (Page[string], error) {
	page, err := list[string](after, limit, func(after *string, limit int) reply {
		return s.running.task.call(ctx, native.SchedulerNames(after, limit))
	})
	return page, s.unlessStopped(err)
}

// Stop stops every job as [Running.Stop] does.
func (s *Scheduler) Stop(ctx context.Context) error { return s.running.Stop(ctx) }

// Wait waits until the scheduler has stopped, and returns what [Scheduler.Stop] would.
func (s *Scheduler) Wait() error { return s.running.Wait() }

// unlessStopped explains the refusal of a handle that was freed when the scheduler stopped.
func (s *Scheduler) unlessStopped(err error) error {
	if errors.Is(err, ErrInvalidArgument) && s.running.task.freed.Load() {
		return &Error{Kind: ErrClosed, Message: "the scheduler has stopped"}
	}
	return err
}
