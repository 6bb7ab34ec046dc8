package ticklease;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** The writes to the logger that are under way, so that a close or an exit can wait for them. */
final class LogWrites {
  /** A write that has taken this long is not waited for. */
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(5);

  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  private final List<Write> underWay = new CopyOnWriteArrayList<>();

  void run(Runnable body) {
    repeat(
        1,
        () -> {
          body.run();
          return false;
        });
  }

  /** Runs the step until it gives false, each time as one write. */
  void repeat(int most, BooleanSupplier step) {
    boolean goesOn = true;
    for (int count = 0; goesOn && count < most; count++) {
      Write write = new Write();
      underWay.add(write);
      try {
        goesOn = step.getAsBoolean();
      } finally {
        underWay.remove(write);
      }
    }
  }

  boolean isOnThisThread() {
    return underWay.stream().anyMatch(write -> write.thread == Thread.currentThread());
  }

  /** Waits for those that have begun, and keeps an interruption. */
  void await() {
    boolean wasInterrupted = false;
    for (Write write : underWay) {
      while (underWay.contains(write) && !write.hangs()) {
        wasInterrupted |= Thread.interrupted();
        LockSupport.parkNanos(POLL_NANOS);
      }
    }
    if (wasInterrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Waits until the thread has ended, or a write hangs. */
  void join(Thread thread) {
    while (thread.isAlive() && underWay.stream().noneMatch(Write::hangs)) {
      Threads.join(thread, System.nanoTime() + POLL_NANOS);
    }
  }

  private static final class Write {
    final Thread thread = Thread.currentThread();
    final long start = System.nanoTime();

    boolean hangs() {
      return System.nanoTime() - start > PATIENCE_NANOS;
    }
  }
}
