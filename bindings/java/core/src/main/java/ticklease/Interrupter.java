package ticklease;

/** Interrupts one piece of work, and never what its thread does before or after it. */
final class Interrupter {
  private Thread thread;
  private boolean isAsked;
  private boolean didInterrupt;

  /** The work begins, on this thread. */
  synchronized void enter() {
    thread = Thread.currentThread();
    if (isAsked) {
      deliver();
    }
  }

  /** Only the first call counts, so that the work can clean up in peace. */
  synchronized void interrupt() {
    if (!isAsked && thread != null) {
      deliver();
    }
    isAsked = true;
  }

  private void deliver() {
    if (!thread.isInterrupted()) {
      didInterrupt = true;
      thread.interrupt();
    }
  }

  /** The work has ended. Takes back the interrupt, if there was one. */
  synchronized void leave() {
    thread = null;
    if (didInterrupt) {
      Thread.interrupted();
    }
  }
}
