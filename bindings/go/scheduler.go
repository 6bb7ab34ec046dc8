package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"errors"
	"runtime"
	"sync"
)

// Scheduler runs the loops of any number of jobs on one timer, under one concurrency limit.
type Scheduler struct {
	running *Running
	works   sync.Map // From a job's name to a *Work.
}

// Scheduler starts a scheduler with no jobs. It claims a tick only while fewer than concurrency
// are running, so a full replica leaves ticks to others. ctx is as for [Job.Start].
func (c *Client) Scheduler(ctx context.Context, concurrency int) (*Scheduler, error) {
	if concurrency < 0 {
		return nil, invalid("concurrency is %d; it must be positive", concurrency)
	}
	s := new(Scheduler)
	running, err := c.object.startLoop(ctx, "scheduler", s.perform, func(f *frame) status {
		return C.ticklease_scheduler_start(f.self, C.size_t(concurrency), 0, &f.result, &f.error)
	})
	if err != nil {
		return nil, err
	}
	s.running = running
	return s, nil
}

func (s *Scheduler) perform(ctx context.Context, lease *Lease) error {
	work, found := s.works.Load(lease.Key())
	if !found {
		return errors.New("the job was removed before its work began")
	}
	return work.(*Work).underLease(ctx, lease)
}

// Add starts the job's loop. It makes no store call. Adding a name twice is [ErrInvalidArgument].
func (s *Scheduler) Add(job *Job, work Work) error {
	if job == nil || work == nil {
		return invalid("the job or its work is nil")
	}
	defer runtime.KeepAlive(job)
	// The work is noted first, since a tick can come before the call returns.
	if _, taken := s.works.LoadOrStore(job.name, &work); taken {
		return s.unlessStopped(invalid("the scheduler already has a job called %q", job.name))
	}
	err := s.running.task.block(context.Background(), localCalls, func(f *frame) status {
		return C.ticklease_scheduler_add(f.self, job.object.handle, f.cancel, &f.error)
	}).err
	if err != nil {
		s.works.CompareAndDelete(job.name, &work)
	}
	return s.unlessStopped(err)
}

// Remove stops the job called name as [Running.Stop] does, and reports whether the scheduler had
// it. The job's record stays in the store.
func (s *Scheduler) Remove(ctx context.Context, name string) (wasThere bool, err error) {
	text, err := cString("the name", name)
	if err != nil {
		return false, err
	}
	work, _ := s.works.Load(name)
	r := patiently(forCleanup(ctx), func(ctx context.Context) reply {
		return s.running.task.end(ctx, stopCalls, func(f *frame) status {
			return C.ticklease_scheduler_remove(f.self, text, f.cancel, &f.flag, &f.error)
		})
	})
	if r.flag || r.err != nil {
		s.works.CompareAndDelete(name, work)
	}
	return r.flag, s.unlessStopped(r.err)
}

// Names returns the names of the scheduler's jobs, in byte order.
func (s *Scheduler) Names(ctx context.Context) ([]string, error) {
	page, err := s.NamesPage(ctx, "", 0)
	return page.Items, err
}

// NamesPage is [Scheduler.Names] for up to limit names (0 for all) that sort after after.
func (s *Scheduler) NamesPage(ctx context.Context, after string, limit int) (Page[string], error) {
	page, err := list[string](after, limit, func(from C.ticklease_string, count C.size_t) reply {
		return s.running.task.block(ctx, localCalls, func(f *frame) status {
			return C.ticklease_scheduler_names(f.self, from, count, f.cancel, &f.result, &f.error)
		})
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
