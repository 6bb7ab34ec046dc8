package ticklease

import (
	"context"
	"log/slog"

	"ticklease/internal/native"
)

// Ledger holds records about many targets, which [Ledger.Sweep] deletes. A record has an id of 1
// to 256 bytes, and is ordinary or a tombstone.
type Ledger struct {
	object *object
	name   string
}

// Ledger returns the ledger called name. It makes no store call. Options: [WithRetention], [WithTTL].
func (c *Client) Ledger(name string, options ...Option) (*Ledger, error) {
	ledger, err := c.newNamed(name, options, native.LedgerNew)
	if err != nil {
		return nil, err
	}
	return &Ledger{ledger, name}, nil
}

// Name returns the ledger's name.
func (l *Ledger) Name() string { return l.name }

// Get returns the record, or nil if there is none.
func (l *Ledger) Get(ctx context.Context, target string, id []byte) (*LedgerRecord, error) {
	return report[*LedgerRecord](l.object.call(ctx, native.LedgerGet(target, id)))
}

// Put adds an ordinary record, or refreshes the one that is there. A tombstone stays one.
func (l *Ledger) Put(ctx context.Context, target string, id []byte) error {
	return l.object.call(ctx, native.LedgerPut(target, id)).err
}

// Tombstone bars the id from being admitted. While the record is pinned it changes nothing, and
// returns false.
func (l *Ledger) Tombstone(ctx context.Context, target string, id []byte) (isTombstone bool, err error) {
	return l.object.call(ctx, native.LedgerTombstone(target, id)).flag()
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
	r := l.object.call(ctx, native.LedgerAdmit(target, id))
	switch {
	case r.err != nil:
		return nil, "", r.err
	case r.Status == native.StatusOK:
		return &Pin{newObject(r.object(), collectPin)}, "", nil
	}
	return nil, Refusal(native.StatusName(r.Status)), nil
}

// MarkDown marks the target down. A second call keeps the first time.
func (l *Ledger) MarkDown(ctx context.Context, target string) error {
	return l.object.call(ctx, native.LedgerMarkDown(target)).err
}

// Resume clears the target's mark and starts a new epoch, which voids a probe that is under way.
func (l *Ledger) Resume(ctx context.Context, target string) error {
	return l.object.call(ctx, native.LedgerResume(target)).err
}

// Targets returns every target.
func (l *Ledger) Targets(ctx context.Context) ([]LedgerTarget, error) {
	return report[[]LedgerTarget](l.object.call(ctx, native.LedgerTargets()))
}

// Pin keeps a record from being swept or tombstoned. One that is collected before [Pin.Finish]
// logs a warning, and keeps its record pinned until the client is closed.
type Pin struct{ object *object }

func collectPin(h handle) {
	defer free(h)
	if wasHeld, _ := native.PinKeep(h); wasHeld {
		logOwn(slog.LevelWarn, "a pin was collected without being finished, and its record stays pinned")
	}
}

// IsHeld reports whether the pin still protects its record.
func (p *Pin) IsHeld() bool {
	return p.object.is(native.PinIsHeld)
}

// Finish unpins the record, and reports whether the pin was still held. A ctx that is already done
// does not cut it short.
func (p *Pin) Finish(ctx context.Context) (wasHeld bool, err error) {
	return p.object.call(forCleanup(ctx), native.PinFinish()).flag()
}
