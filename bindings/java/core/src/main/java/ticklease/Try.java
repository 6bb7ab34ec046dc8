package ticklease;

import java.util.Objects;

/**
 * Runs the ticks of {@link Job#tryRun(Work)} or {@link Job#runOwed(Work)} on the caller's thread.
 */
final class Try {
  private final Handle task;
  private final boolean takesMany;

  private Try(long task, boolean takesMany) {
    this.task = new Handle(task);
    this.takesMany = takesMany;
  }

  static <E extends Exception> Ran once(Handle job, long at, Work<? super Tick, E> work) throws E {
    checkBeforeStart(work);
    return new Try(Requests.jobStartOnce(job, at).call(), false).run(work);
  }

  static <E extends Exception> Ran owed(Handle job, long at, Work<? super Tick, E> work) throws E {
    checkBeforeStart(work);
    return new Try(Requests.jobStartOwed(job, at).call(), true).run(work);
  }

  private static void checkBeforeStart(Work<?, ?> work) {
    Objects.requireNonNull(work, "work");
    Threads.checkInterrupt();
  }

  private <E extends Exception> Ran run(Work<? super Tick, E> work) throws E {
    try {
      // The task may have won a tick already, so only the library can say that it is cancelled.
      Reply<Long> next = Requests.taskNext(task).start().awaitOrCancel();
      if (!next.isOk()) {
        return new Ran(next.skip(), 0);
      }
      long runs = 0;
      Throwable failure;
      do {
        failure = WorkRunner.run(new Tick(next.value(), Lease.EndedBy.TASK), work);
        runs++;
        next = takesMany && failure == null ? nextOrEnd() : end();
      } while (next.isOk());
      if (next.isError() && !(failure instanceof Error)) {
        throw next.exception(failure);
      }
      if (failure != null) {
        Try.<RuntimeException>rethrow(failure);
      }
      return new Ran(null, runs);
    } finally {
      task.free();
    }
  }

  /** The next tick, unless none is left or this thread is interrupted. */
  private Reply<Long> nextOrEnd() {
    try {
      return Requests.taskNext(task).awaitOrCancel();
    } catch (TickleaseException failure) {
      if (failure.kind() != ErrorKind.CANCELLED) {
        throw failure;
      }
      return end();
    }
  }

  /** The work has run, so its outcome is waited for even if this thread is interrupted. */
  private Reply<Long> end() {
    if (takesMany) {
      // This gives back a tick that the task has won meanwhile. Its error comes again below.
      Requests.taskStop(task).reply();
    }
    return Requests.taskNext(task).reply();
  }

  /** Throws what the work threw, which its own signature allowed. */
  @SuppressWarnings("unchecked")
  private static <T extends Throwable> void rethrow(Throwable failure) throws T {
    throw (T) failure;
  }
}
