package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"errors"
	"runtime"
	"time"
	"unsafe"
)

// Verdict is what a probe learned of its target. The zero Verdict is [Unknown].
type Verdict struct {
	code C.int32_t
	ids  [][]byte
}

// Alive says that the target answered, and still needs these ids. Its other records are deleted.
func Alive(ids ...[]byte) Verdict { return Verdict{C.TICKLEASE_VERDICT_ALIVE, ids} }

// Gone says that the target no longer exists. All its records are deleted.
func Gone() Verdict { return Verdict{code: C.TICKLEASE_VERDICT_GONE} }

// Unreachable marks the target down and deletes its ordinary records. Its tombstones stay for the
// retention.
func Unreachable() Verdict { return Verdict{code: C.TICKLEASE_VERDICT_UNREACHABLE} }

// Unknown says that nothing was learned. It deletes only what has outlived a running retention.
func Unknown() Verdict { return Verdict{} }

// Probe asks a target what it still needs. An error or a panic counts as [Unknown]. ctx is
// cancelled when the sweep stops waiting for the answer.
type Probe func(ctx context.Context, target string) (Verdict, error)

// Sweep probes each target at most once, each on a goroutine of its own, applies the verdicts, and
// returns a report for each target. Pinned records, and those written during the probe, survive
// every verdict. If ctx ends, the probes under way change nothing, and Sweep does not wait for them.
// Options: [WithConcurrency], [WithProbeTimeout], [WithBudget], [Under].
func (l *Ledger) Sweep(ctx context.Context, probe Probe, options ...Option) ([]SweepReport, error) {
	if probe == nil {
		return nil, errNoWork()
	}
	sweep, err := l.startSweep(ctx, options)
	if err != nil {
		return nil, err
	}
	defer sweep.free()
	defer context.AfterFunc(ctx, sweep.stop)()
	// This ends only after the sweep has, or a cancelled probe's answer could count.
	probing, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer func() { cancel(context.Cause(ctx)) }()
	for {
		switch r := sweep.next().within(ctx); {
		case r.err != nil:
			return nil, r.err
		case r.status != C.TICKLEASE_OK:
			return decode[[]SweepReport](r.details)
		default:
			go probe.visit(ctx, probing, r.object())
		}
	}
}

func (l *Ledger) startSweep(ctx context.Context, options []Option) (*task, error) {
	under, others := new(Lease), make([]Option, 0, len(options))
	for _, option := range options {
		switch lease, isUnder := option.value.(*Lease); {
		case !isUnder:
			others = append(others, option)
		case lease == nil:
			return nil, invalid("the lease to sweep under is nil")
		default:
			under = lease
		}
	}
	defer runtime.KeepAlive(under)
	settings, err := cOptions(others)
	if err != nil {
		return nil, err
	}
	defer freeOptions(settings)
	return l.object.startTask(ctx, func(f *frame) status {
		return C.ticklease_ledger_sweep(f.self, settings, under.object.handle, 0, &f.result, &f.error)
	})
}

// visit probes one target. caller is the context that Sweep was given.
func (probe Probe) visit(caller, probing context.Context, request object) {
	defer nudgeBubble()
	defer free(request.handle)
	ctx, cancel := context.WithCancelCause(probing)
	defer cancel(nil)
	request.submit(0, func(f *frame, queue handle, tag C.uint64_t) status {
		return C.ticklease_probe_wait_cancelled_async(f.self, 0, queue, tag, &f.error)
	}, &wait{
		handle: func(reply) {
			cancel(&Error{Kind: ErrCancelled, Message: "the sweep has stopped waiting for this probe"})
		},
		isDue:      func() bool { return bool(C.ticklease_probe_is_cancelled(request.handle)) },
		pacedUntil: time.Now(),
	})

	// Deferred, so that a probe that ends its goroutine is answered too.
	verdict, err := Unknown(), errors.New("the probe ended its goroutine")
	defer func() {
		if caller.Err() != nil {
			<-probing.Done()
			return
		}
		if err == nil {
			err = verdict.answer(&request)
		}
		if err != nil {
			text := cFailure(err)
			request.brief(func(f *frame) status { return C.ticklease_probe_fail(f.self, text, &f.error) })
		}
	}()
	verdict, err = probe.call(ctx, string(request.text(func(f *frame) status {
		return C.ticklease_probe_target(f.self, &f.result, &f.error)
	})))
}

func (probe Probe) call(ctx context.Context, target string) (_ Verdict, err error) {
	defer recovered(target, &err)
	return probe(ctx, target)
}

func (v Verdict) answer(request *object) error {
	if v.code == 0 {
		v.code = C.TICKLEASE_VERDICT_UNKNOWN
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	ids, lengths := make([]unsafe.Pointer, len(v.ids)), make([]C.size_t, len(v.ids))
	for i, id := range v.ids {
		ids[i], lengths[i] = cBytes(id)
		pinner.Pin(ids[i])
	}
	return request.brief(func(f *frame) status {
		return C.ticklease_probe_answer(f.self, v.code, unsafe.SliceData(ids), unsafe.SliceData(lengths), C.size_t(len(ids)), &f.error)
	}).err
}
