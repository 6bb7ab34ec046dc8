package ticklease;

import java.time.Instant;
import java.util.List;
import java.util.Objects;

/** A name with a schedule. Each tick of the schedule is granted to one replica. */
public final class Job {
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
   * timer. It waits for a tick that is near. With {@linkplain JobOptions#catchUp catch-up}, it
   * takes the oldest tick that is owed.
   *
   * <p>What the work throws is recorded as a failure, and thrown again. If the lease is lost, the
   * thread is interrupted, and once the work has ended this clears the interrupt and fails with
   * {@link ErrorKind#LEASE_LOST}. After an error of the store, the work was not called.
   */
  public <E extends Exception> Ran tryRun(Work<? super Tick, E> work) throws E {
    return Try.once(handle, Times.NONE, work);
  }

  /** Like {@link #tryRun(Work)}, for work that does not need the tick. */
  public Ran tryRun(Runnable work) {
    Objects.requireNonNull(work, "work");
    return tryRun(tick -> work.run());
  }

  /** Like {@link #tryRun(Work)}, for the tick at or before a scheduler's fire time. */
  public <E extends Exception> Ran tryRunAt(Instant at, Work<? super Tick, E> work) throws E {
    return Try.once(handle, Times.micros(at), work);
  }

  /**
   * Like {@link #tryRun(Work)}, but runs the work for each tick that is owed and each run that was
   * {@linkplain #trigger() requested}, in turn. It skips only if there is none.
   *
   * <p>It stops at a failure, which it throws, and at a hand-over. If this thread is interrupted
   * once a run has begun, it starts no further one and returns, with the flag set. After an
   * exception, the runs before it have been recorded.
   */
  public <E extends Exception> Ran runOwed(Work<? super Tick, E> work) throws E {
    return Try.owed(handle, Times.NONE, work);
  }

  /** Like {@link #runOwed(Work)}, for work that does not need the tick. */
  public Ran runOwed(Runnable work) {
    Objects.requireNonNull(work, "work");
    return runOwed(tick -> work.run());
  }

  /** Like {@link #runOwed(Work)}, up to the tick at or before a scheduler's fire time. */
  public <E extends Exception> Ran runOwedAt(Instant at, Work<? super Tick, E> work) throws E {
    return Try.owed(handle, Times.micros(at), work);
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
    return tryTick(Times.NONE);
  }

  /** Like {@link #tryTick()}, for the tick at or before a scheduler's fire time. */
  public Attempt<Tick> tryTickAt(Instant at) {
    return tryTick(Times.micros(at));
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

  /** The next {@code count} ticks, up to 100,000. This touches no store. */
  public List<Instant> ticks(int count) {
    return ticks(Times.NONE, count);
  }

  /** The first {@code count} ticks after {@code after}, up to 100,000. This touches no store. */
  public List<Instant> ticks(Instant after, int count) {
    return ticks(Times.micros(after), count);
  }

  private List<Instant> ticks(long after, int count) {
    if (count < 0) {
      throw new TickleaseException(
          ErrorKind.INVALID_ARGUMENT, "count is " + count + "; it must not be negative");
    }
    return Requests.jobTicks(handle, after, count).call().list(Json::time);
  }

  /** The job as the store has it. */
  public JobStatus status() {
    return new JobStatus(Requests.jobStatus(handle).call());
  }

  /** All that the job's history has, newest first. */
  public List<HistoryEntry> history() {
    return client.history(name);
  }

  /** The newest {@code limit} entries of the job's history, newest first. */
  public List<HistoryEntry> history(int limit) {
    return client.history(name, limit);
  }

  /** Asks for one extra run, as {@link Client#trigger(String)} does. */
  public Triggered trigger() {
    return client.trigger(name);
  }

  /** Asks for runs, as {@link Client#trigger(String, TriggerOptions)} does. */
  public Triggered trigger(TriggerOptions options) {
    return client.trigger(name, options);
  }

  /** Withdraws the job's requests, and says how many runs they had left. */
  public long cancelTriggers() {
    return client.cancelTriggers(name);
  }

  /** Stops every replica from starting the job's ticks. A running one goes on. */
  public void pause() {
    client.pause(name);
  }

  /** Like {@link #pause()}, with a reason or an end. It replaces an earlier pause. */
  public void pause(PauseOptions options) {
    client.pause(name, options);
  }

  /** Lifts the pause. */
  public void resume() {
    client.resume(name);
  }

  /** Lifts the pause, and gives up the ticks that are owed. */
  public void resumeSkipping() {
    client.resumeSkipping(name);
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
