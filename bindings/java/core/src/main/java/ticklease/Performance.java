package ticklease;

import java.lang.System.Logger.Level;

/** Runs work under a lease that a task lent, and gives the task the outcome. */
final class Performance {
  private Performance() {}

  /** Runs the work on this thread, and gives what it threw, or null. */
  static <L extends Lease> Throwable of(L lease, Work<? super L, ?> work) {
    Interrupter interrupter = new Interrupter();
    Throwable failure = null;
    interrupter.enter();
    try {
      lease.watch(Notice.CANCELLED).thenRun(interrupter::interrupt);
      work.run(lease);
    } catch (Throwable thrown) {
      failure = thrown;
    }
    interrupter.leave();
    try {
      lease.finishWith(failure == null ? null : Texts.ofFailure(failure));
    } finally {
      // A leader whose work has returned still leads, so its lease stays usable.
      if (lease instanceof Tick || failure != null) {
        lease.retire();
      }
    }
    return failure;
  }

  /** For a loop, where no caller sees the exception. The library's own record has no trace. */
  static <L extends Lease> void logged(L lease, Work<? super L, ?> work) {
    Throwable failure = of(lease, work);
    if (failure != null && !isInterruption(failure)) {
      Log.write(Level.WARNING, "the work of \"" + lease.key() + "\" threw", failure);
    }
  }

  private static boolean isInterruption(Throwable failure) {
    return failure instanceof InterruptedException
        || failure instanceof TickleaseException ours && ours.kind() == ErrorKind.CANCELLED;
  }
}
