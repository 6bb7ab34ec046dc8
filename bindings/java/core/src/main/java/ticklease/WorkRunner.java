package ticklease;

import java.lang.System.Logger.Level;
import java.util.function.Consumer;

/** Runs work under a lease that a task lent, and gives the task the outcome. */
final class WorkRunner {
  private WorkRunner() {}

  /** Runs the work on this thread, and gives what it threw, or null. */
  static <L extends Lease> Throwable run(L lease, Work<? super L, ?> work) {
    return run(lease, work, failure -> {});
  }

  private static <L extends Lease> Throwable run(
      L lease, Work<? super L, ?> work, Consumer<Throwable> beforeFinish) {
    Interrupter interrupter = new Interrupter();
    Throwable failure = null;
    interrupter.enter();
    try {
      lease.watch(LeaseSignal.CANCELLED).thenRun(interrupter::interrupt);
      work.run(lease);
    } catch (Throwable thrown) {
      failure = thrown;
    }
    interrupter.leave();
    try {
      beforeFinish.accept(failure);
      lease.finishWith(failure == null ? null : FailureText.of(failure));
    } finally {
      // A leader whose work has returned still leads, so its lease stays usable.
      if (lease instanceof Tick || failure != null) {
        lease.freeHandle();
      }
    }
    return failure;
  }

  /** For a loop, where no caller sees the exception. The library's own record has few frames. */
  static <L extends Lease> Runnable forLoop(L lease, Work<? super L, ?> work) {
    return () -> {
      // Queued first, as finishing lets a close return, and the JVM exit.
      if (run(lease, work, failure -> postTrace(lease, failure)) != null) {
        Log.writePosted();
      }
    };
  }

  private static void postTrace(Lease lease, Throwable failure) {
    if (failure != null && !isInterruption(failure)) {
      Log.post(Level.WARNING, "the work of \"" + lease.key() + "\" threw", failure);
    }
  }

  private static boolean isInterruption(Throwable failure) {
    return failure instanceof InterruptedException
        || failure instanceof TickleaseException
            && ((TickleaseException) failure).kind() == ErrorKind.CANCELLED;
  }
}
