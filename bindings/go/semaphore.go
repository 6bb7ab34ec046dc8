package ticklease

import (
	"context"
	"fmt"

	"ticklease/internal/native"
)

// Semaphore is a number of permits that all replicas share, granted in order of arrival. With one
// permit it is a fair lock. It is a read-write lock if a reader takes one permit and a writer all.
type Semaphore struct {
	object  *object
	name    string
	permits int
}

// Semaphore returns the semaphore called name, with 1 to 10,000 permits. It makes no store call.
// Every client should give the same count: while one with a lower count holds a permit, that applies.
func (c *Client) Semaphore(name string, permits int) (*Semaphore, error) {
	semaphore, err := c.newNamed(name, []Option{{"permits", permits}}, native.SemaphoreNew)
	if err != nil {
		return nil, err
	}
	return &Semaphore{semaphore, name, permits}, nil
}

// Semaphores returns the status of each semaphore that is in use and whose name starts with prefix,
// in byte order.
func (c *Client) Semaphores(ctx context.Context, prefix string) ([]SemaphoreStatus, error) {
	return report[[]SemaphoreStatus](c.object.call(ctx, native.Semaphores(prefix)))
}

// WithTake sets how many of a semaphore's permits to take. The default is 1.
func WithTake(permits int) Option { return Option{"take", permits} }

// WithLimit makes each run of a job hold one permit of semaphore, so that only so many of the jobs
// that share it run at once, on all replicas together. With none free a try skips as
// [SkipLimited], and a loop waits. Nil is no limit.
func WithLimit(semaphore *Semaphore) Option {
	if semaphore == nil {
		return Option{}
	}
	return Option{"limit", fmt.Sprintf("%s=%d", semaphore.name, semaphore.permits)}
}

// Name returns the semaphore's name, which is the key of its leases.
func (s *Semaphore) Name() string { return s.name }

// Permits returns the count that it was made with.
func (s *Semaphore) Permits() int { return s.permits }

// TryAcquire takes permits if they are free and nobody waits. Exactly one of the results is not nil.
// Options: [WithTake], [WithTTL], [WithLabel], [WithAutoRenew], [WithMaxHold].
func (s *Semaphore) TryAcquire(ctx context.Context, options ...Option) (*Lease, *Skip, error) {
	return leaseOf(withOptions(options, func(settings handle) reply {
		return s.object.call(ctx, native.SemaphoreTryAcquire(settings))
	}))
}

// Acquire waits for permits behind those who came earlier, through store errors, until ctx ends. The
// lease outlives ctx. Options: those of [Semaphore.TryAcquire], and [WithWait].
func (s *Semaphore) Acquire(ctx context.Context, options ...Option) (*Lease, error) {
	return granted(withOptions(options, func(settings handle) reply {
		return s.object.waitForKeys(ctx, native.SemaphoreAcquire(settings))
	}))
}

// Status returns who holds the permits, and who waits.
func (s *Semaphore) Status(ctx context.Context) (SemaphoreStatus, error) {
	return report[SemaphoreStatus](s.object.call(ctx, native.SemaphoreStatus()))
}
