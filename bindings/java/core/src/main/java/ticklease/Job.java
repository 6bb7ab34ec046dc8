package ticklease;

import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/** A name with a schedule. Each tick of the schedule is granted to one replica. */
public final class Job {
  private static final long NOW = 0;

  final Handle handle;
  private final Client client;
  private final String name;

  Job(Client client, String name, long handle) {
    this.handle = new Handle(handle);
    this.client = client;
    this.name = name;
  }

  /** The name. */
  public String name() {
    return name;
  }

  /**
   * Runs the work, on this thread, if this replica wins the current tick. Call it from your own
   * timer. It waits for a tick that is near.
   *
   * <p>What the work throws is recorded as a failure, and thrown again. If the lease is lost, the
   * thread is interrupted, and once the work has ended this clears the interrupt and fails with
   * {@link ErrorKind#LEASE_LOST}. After an error of the store, the work was not called.
   */
  public <E extends Exception> Ran tryRun(Work<? super Tick, E> work) throws E {
    return tryRun(NOW, work);
  }

  /** Like {@link #tryRun(Work)}, for work that does not need the tick. */
  public Ran tryRun(Runnable work) {
    Objects.requireNonNull(work, "work");
    return tryRun(NOW, tick -> work.run());
  }

  /** Like {@link #tryRun(Work)}, for the tick at or before a scheduler's fire time. */
  public <E extends Exception> Ran tryRunAt(Instant at, Work<? super Tick, E> work) throws E {
    return tryRun(micros(at), work);
  }

  private <E extends Exception> Ran tryRun(long at, Work<? super Tick, E> work) throws E {
    Objects.requireNonNull(work, "work");
    Threads.checkInterrupt();
    Handle task = new Handle(Requests.jobStartOnce(handle, at).call());
    try {
      // The task may have won a tick already, so only the library can say that it is cancelled.
      Reply<Long> first = Requests.taskNext(task).start().awaitOrCancel();
      if (!first.isOk()) {
        return new Ran(first.skip());
      }
      Throwable failure = WorkRunner.run(new Tick(first.value(), Lease.EndedBy.TASK), work);
      // The work has run, so its outcome is waited for even if this thread is interrupted.
      Reply<Long> end = Requests.taskNext(task).reply();
      if (end.isError() && !(failure instanceof Error)) {
        throw end.exception(failure);
      }
      if (failure != null) {
        Job.<RuntimeException>rethrow(failure);
      }
      return new Ran(null);
    } finally {
      task.free();
    }
  }

  /** Throws what the work threw, which its own signature allowed. */
  @SuppressWarnings("unchecked")
  private static <T extends Throwable> void rethrow(Throwable failure) throws T {
    throw (T) failure;
  }

  /**
   * Starts the loop, which runs the work on a thread of its own for each tick that this replica
   * wins. Failures, losses and errors of the store are logged, and the loop goes on.
   */
  public Running start(Work<? super Tick, ?> work) {
    Objects.requireNonNull(work, "work");
    return Running.start(
        Requests.jobStart(handle).call(),
        tick -> WorkRunner.forLoop(new Tick(tick, Lease.EndedBy.TASK), work));
  }

  /**
   * Starts the loop, and waits until the client is closed. If this thread is interrupted, it stops
   * the loop and then fails with {@link ErrorKind#CANCELLED}.
   */
  public void run(Work<? super Tick, ?> work) {
    start(work).join();
  }

  /** Takes the current tick, or waits for one that is near. Nothing interrupts work under it. */
  public Attempt<Tick> tryTick() {
    return tryTick(NOW);
  }

  /** Like {@link #tryTick()}, for the tick at or before a scheduler's fire time. */
  public Attempt<Tick> tryTickAt(Instant at) {
    return tryTick(micros(at));
  }

  private Attempt<Tick> tryTick(long at) {
    return attempt(Requests.jobTryTick(handle, at).awaitOrCancel());
  }

  /** Takes the current tick even if it has run or the job is paused, but not if the key is held. */
  public Attempt<Tick> forceTick() {
    return attempt(Requests.jobForceTick(handle).reply());
  }

  /** Waits until this replica wins a tick, through errors of the store. */
  public Tick waitTick() {
    return new Tick(Requests.jobWaitTick(handle).awaitOrCancel().get(), Lease.EndedBy.CALLER);
  }

  private static Attempt<Tick> attempt(Reply<Long> reply) {
    return reply.isOk()
        ? Attempt.granted(new Tick(reply.value(), Lease.EndedBy.CALLER))
        : Attempt.skipped(reply.skip());
  }

  private static long micros(Instant at) {
    long micros =
        TimeUnit.MICROSECONDS.convert(Duration.ofSeconds(at.getEpochSecond(), at.getNano()));
    // The next microsecond names the same tick as the epoch, and does not mean "now".
    return micros == NOW ? 1 : micros;
  }

  /** The job as the store has it. */
  public JobStatus status() {
    return new JobStatus(Requests.jobStatus(handle).call());
  }

  /** Stops every replica from starting the job's ticks. A running one goes on. */
  public void pause() {
    client.pause(name);
  }

  /** Lifts the pause. */
  public void resume() {
    client.resume(name);
  }

  /** Clears the last claim, so that the current tick can run again. */
  public void forget() {
    client.forget(name);
  }

  @Override
  public String toString() {
    return "Job{name=" + name + "}";
  }
}
