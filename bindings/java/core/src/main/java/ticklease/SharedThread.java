package ticklease;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A thread that repeats a step while a client is open, whatever the step throws. */
final class SharedThread {
  private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final String name;
  private final Runnable step;
  private volatile int clients;
  private boolean isRunning;

  /** The step may block, for about a second. */
  SharedThread(String name, Runnable step) {
    this.name = name;
    this.step = step;
  }

  synchronized void opened() {
    if (!isRunning) {
      Threads.daemon(name, this::serve).start();
      isRunning = true;
    }
    clients++;
  }

  synchronized void closed() {
    clients--;
  }

  boolean hasClients() {
    return clients > 0;
  }

  private synchronized boolean endIfUnused() {
    isRunning = hasClients();
    return !isRunning;
  }

  private void serve() {
    while (!endIfUnused()) {
      try {
        step.run();
      } catch (Throwable failure) {
        // Most likely memory is short, and a log record would need more.
        Thread.interrupted();
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    }
  }
}
