package ticklease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"ticklease/internal/native"
)

// Verdict is what a probe learned of its target. The zero Verdict is [Unknown].
type Verdict struct {
	code int32
	ids  [][]byte
}

// Alive says that the target answered, and still needs these ids. Its other records are deleted.
func Alive(ids ...[]byte) Verdict { return Verdict{native.VerdictAlive, ids} }

// Gone says that the target no longer exists. All its records are deleted.
func Gone() Verdict { return Verdict{code: native.VerdictGone} }

// Unreachable marks the target down and deletes its ordinary records. Its tombstones stay for the
// retention.
func Unreachable() Verdict { return Verdict{code: native.VerdictUnreachable} }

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
		switch r := sweep.next().withCause(ctx); {
		case r.err != nil:
			return nil, r.err
		case r.Status != native.StatusOK:
			return decode[[]SweepReport](r.Details)
		default:
			go probe.visit(ctx, probing, r.object())
		}
	}
}

func (l *Ledger) startSweep(ctx context.Context, options []Option) (sweep *task, err error) {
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
	err = withOptions(others, func(settings handle) (r reply) {
		sweep, r.err = l.object.startTask(ctx, native.LedgerSweep(settings, under.object.handle))
		return r
	}).err
	return sweep, err
}

// visit probes one target. caller is the context that Sweep was given.
func (probe Probe) visit(caller, probing context.Context, request object) {
	defer wakeRelay()
	defer free(request.handle)
	ctx, cancel := context.WithCancelCause(probing)
	defer cancel(nil)
	request.submit(native.ProbeWaitCancelled(), &queuedCall{
		onReply: func(reply) {
			cancel(&Error{Kind: ErrCancelled, Message: "the sweep has stopped waiting for this probe"})
		},
		isDue:      func() bool { return request.is(native.ProbeIsCancelled) },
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
			err = errorOf(native.ProbeAnswer(request.handle, cmp.Or(verdict.code, native.VerdictUnknown), verdict.ids))
		}
		if err != nil {
			native.ProbeFail(request.handle, fitForC(fmt.Sprint(err)))
		}
	}()
	target, _ := native.ProbeTarget(request.handle)
	verdict, err = probe.call(ctx, string(target))
}

func (probe Probe) call(ctx context.Context, target string) (_ Verdict, err error) {
	defer recovered(target, &err)
	return probe(ctx, target)
}
