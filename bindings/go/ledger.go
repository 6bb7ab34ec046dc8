package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"log/slog"
	"runtime"
	"unsafe"
)

// Ledger holds records about many targets, which [Ledger.Sweep] deletes. A record has an id of 1
// to 256 bytes, and is ordinary or a tombstone.
type Ledger struct {
	object *object
	name   string
}

// Ledger returns the ledger called name. It makes no store call. Options: [WithRetention], [WithTTL].
func (c *Client) Ledger(name string, options ...Option) (*Ledger, error) {
	ledger, err := c.derive(name, options, func(f *frame, name C.ticklease_string, settings handle) status {
		return C.ticklease_ledger_new(f.self, name, settings, &f.result, &f.error)
	})
	if err != nil {
		return nil, err
	}
	return &Ledger{ledger, name}, nil
}

// Name returns the ledger's name.
func (l *Ledger) Name() string { return l.name }

type recordCall func(f *frame, target C.ticklease_string, id unsafe.Pointer, length C.size_t) status

func (l *Ledger) onRecord(ctx context.Context, target string, id []byte, call recordCall) reply {
	bytes, length := cBytes(id)
	return l.object.named(ctx, "the target", target, func(f *frame, target C.ticklease_string) status {
		return call(f, target, bytes, length)
	})
}

// Get returns the record, or nil if there is none.
func (l *Ledger) Get(ctx context.Context, target string, id []byte) (*LedgerRecord, error) {
	return report[*LedgerRecord](l.onRecord(ctx, target, id, func(f *frame, target C.ticklease_string, id unsafe.Pointer, length C.size_t) status {
		return C.ticklease_ledger_get(f.self, target, id, length, f.cancel, &f.result, &f.error)
	}))
}

// Put adds an ordinary record, or refreshes the one that is there. A tombstone stays one.
func (l *Ledger) Put(ctx context.Context, target string, id []byte) error {
	return l.onRecord(ctx, target, id, func(f *frame, target C.ticklease_string, id unsafe.Pointer, length C.size_t) status {
		return C.ticklease_ledger_put(f.self, target, id, length, f.cancel, &f.error)
	}).err
}

// Tombstone bars the id from being admitted. While the record is pinned it changes nothing, and
// returns false.
func (l *Ledger) Tombstone(ctx context.Context, target string, id []byte) (isTombstone bool, err error) {
	r := l.onRecord(ctx, target, id, func(f *frame, target C.ticklease_string, id unsafe.Pointer, length C.size_t) status {
		return C.ticklease_ledger_tombstone(f.self, target, id, length, f.cancel, &f.flag, &f.error)
	})
	return r.flag, r.err
}

// Refusal is why [Ledger.Admit] gave no pin. It is empty if there was no refusal.
type Refusal string

// The refusals. Later releases may add more.
const (
	TargetDown Refusal = "target_down" // The target is marked down.
	Tombstoned Refusal = "tombstoned"  // The id has a tombstone.
)

// Admit pins the record, and adds it if need be. Exactly one of the results is set.
func (l *Ledger) Admit(ctx context.Context, target string, id []byte) (*Pin, Refusal, error) {
	r := l.onRecord(ctx, target, id, func(f *frame, target C.ticklease_string, id unsafe.Pointer, length C.size_t) status {
		return C.ticklease_ledger_admit(f.self, target, id, length, f.cancel, &f.result, &f.error)
	})
	switch {
	case r.err != nil:
		return nil, "", r.err
	case r.status == C.TICKLEASE_OK:
		return &Pin{newObject(r, collectPin)}, "", nil
	}
	return nil, Refusal(statusName(r.status)), nil
}

// MarkDown marks the target down. A second call keeps the first time.
func (l *Ledger) MarkDown(ctx context.Context, target string) error {
	return l.object.named(ctx, "the target", target, func(f *frame, target C.ticklease_string) status {
		return C.ticklease_ledger_mark_down(f.self, target, f.cancel, &f.error)
	}).err
}

// Resume clears the target's mark and starts a new epoch, which voids a probe that is under way.
func (l *Ledger) Resume(ctx context.Context, target string) error {
	return l.object.named(ctx, "the target", target, func(f *frame, target C.ticklease_string) status {
		return C.ticklease_ledger_resume(f.self, target, f.cancel, &f.error)
	}).err
}

// Targets returns every target.
func (l *Ledger) Targets(ctx context.Context) ([]LedgerTarget, error) {
	return report[[]LedgerTarget](l.object.block(ctx, storeCalls, func(f *frame) status {
		return C.ticklease_ledger_targets(f.self, f.cancel, &f.result, &f.error)
	}))
}

// Pin keeps a record from being swept or tombstoned. One that is collected before [Pin.Finish]
// logs a warning, and keeps its record pinned until the client is closed.
type Pin struct{ object *object }

func collectPin(h handle) {
	defer free(h)
	var wasHeld C.bool
	if C.ticklease_pin_keep(h, &wasHeld, nil); wasHeld {
		logOwn(slog.LevelWarn, "a pin was collected without being finished, and its record stays pinned")
	}
}

// IsHeld reports whether the pin still protects its record.
func (p *Pin) IsHeld() bool {
	defer runtime.KeepAlive(p)
	return bool(C.ticklease_pin_is_held(p.object.handle))
}

// Finish unpins the record, and reports whether the pin was still held. A ctx that is already done
// does not cut it short.
func (p *Pin) Finish(ctx context.Context) (wasHeld bool, err error) {
	r := p.object.end(forCleanup(ctx), holdCalls, func(f *frame) status {
		return C.ticklease_pin_finish(f.self, f.cancel, &f.flag, &f.error)
	})
	return r.flag, r.err
}
