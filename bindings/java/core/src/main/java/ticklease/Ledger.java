package ticklease;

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
    return Requests.ledgerGet(handle, target, id).call().optional(LedgerRecord::new);
  }

  /** Adds an ordinary record, or refreshes the one that is there. */
  public void put(String target, byte[] id) {
    Requests.ledgerPut(handle, target, id).call();
  }

  /** Makes the record a tombstone. While it is pinned, this changes nothing and returns false. */
  public boolean tombstone(String target, byte[] id) {
    return Requests.ledgerTombstone(handle, target, id).call();
  }

  /** Pins the record, unless the target is down or the id has a tombstone. */
  public Admission admit(String target, byte[] id) {
    Reply<Long> reply = Requests.ledgerAdmit(handle, target, id).reply();
    switch (reply.status()) {
      case Abi.TARGET_DOWN:
        return new Admission(null, Admission.Refusal.TARGET_DOWN);
      case Abi.TOMBSTONED:
        return new Admission(null, Admission.Refusal.TOMBSTONED);
      default:
        return new Admission(new Pin(reply.get()), null);
    }
  }

  /** Marks the target down. A second call keeps the first time. */
  public void markDown(String target) {
    Requests.ledgerMarkDown(handle, target).call();
  }

  /** Clears the target's mark, and starts a new epoch. */
  public void resume(String target) {
    Requests.ledgerResume(handle, target).call();
  }

  /** Every target. */
  public List<LedgerTarget> targets() {
    return Requests.ledgerTargets(handle).call().list(LedgerTarget::new);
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
    Handle under = options.under == null ? null : options.under.handle;
    Reply<Long> task = Requests.ledgerSweep(handle, options.settings.handle(), under).reply();
    if (task.isError() && under != null && under.isFreed()) {
      options.under.ensureHeld();
    }
    return new Sweep(task.get(), probe).run();
  }
}
