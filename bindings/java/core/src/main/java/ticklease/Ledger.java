package ticklease;

import static ticklease.Abi.NONE;

import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Records about many targets, which a sweep deletes once their target no longer needs them. */
public final class Ledger {
  private final Handle handle;
  private final String name;

  Ledger(String name, long handle) {
    this.handle = new Handle(handle);
    this.name = name;
  }

  /** The name. */
  public String name() {
    return name;
  }

  /** The record with this id, which has 1 to 256 bytes. */
  public Optional<LedgerRecord> get(String target, byte[] id) {
    return Call.json(
            c ->
                Abi.ledgerGet(
                    c.of(handle), c.text(target), c.bytes(id), id.length, NONE, c.out(), c.error()))
        .optional(LedgerRecord::new);
  }

  /** Adds an ordinary record, or refreshes the one that is there. */
  public void put(String target, byte[] id) {
    Call.run(
        c -> Abi.ledgerPut(c.of(handle), c.text(target), c.bytes(id), id.length, NONE, c.error()));
  }

  /** Makes the record a tombstone. While it is pinned, this changes nothing and returns false. */
  public boolean tombstone(String target, byte[] id) {
    return Call.flag(
        c ->
            Abi.ledgerTombstone(
                c.of(handle), c.text(target), c.bytes(id), id.length, NONE, c.out(), c.error()));
  }

  /** Pins the record, unless the target is down or the id has a tombstone. */
  public Admission admit(String target, byte[] id) {
    Reply reply =
        Call.reply(
            c ->
                Abi.ledgerAdmit(
                    c.of(handle),
                    c.text(target),
                    c.bytes(id),
                    id.length,
                    NONE,
                    c.out(),
                    c.error()));
    return switch (reply.status()) {
      case Abi.TARGET_DOWN -> new Admission(null, Admission.Refusal.TARGET_DOWN);
      case Abi.TOMBSTONED -> new Admission(null, Admission.Refusal.TOMBSTONED);
      default -> new Admission(new Pin(reply.get()), null);
    };
  }

  /** Marks the target down. A second call keeps the first time. */
  public void markDown(String target) {
    Call.run(c -> Abi.ledgerMarkDown(c.of(handle), c.text(target), NONE, c.error()));
  }

  /** Clears the target's mark, and starts a new epoch. */
  public void resume(String target) {
    Call.run(c -> Abi.ledgerResume(c.of(handle), c.text(target), NONE, c.error()));
  }

  /** Every target. */
  public List<LedgerTarget> targets() {
    return Call.json(c -> Abi.ledgerTargets(c.of(handle), NONE, c.out(), c.error()))
        .list(LedgerTarget::new);
  }

  /** Sweeps with the default options. */
  public List<SweepReport> sweep(Probe probe) {
    return sweep(SweepOptions.defaults(), probe);
  }

  /**
   * Probes each target at most once, applies the verdicts, and gives a report for each target.
   * Interrupting this thread cancels the sweep and interrupts its probes.
   */
  public List<SweepReport> sweep(SweepOptions options, Probe probe) {
    Objects.requireNonNull(probe, "probe");
    Threads.checkInterrupt();
    Handle settings = options.settings.handle();
    Handle under = options.under == null ? null : options.under.handle;
    Reply task =
        Call.reply(
            c ->
                Abi.ledgerSweep(
                    c.of(handle), c.of(settings), c.of(under), NONE, c.out(), c.error()));
    if (task.isError() && under != null && under.isFreed()) {
      options.under.ensureHeld();
    }
    return new Sweep(task.get(), probe).run();
  }
}
