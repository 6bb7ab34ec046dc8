package ticklease;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Runs the loops of any number of jobs on one timer, under one limit of concurrency. */
public final class Scheduler implements AutoCloseable {
  private final Map<Long, Work<? super Tick, ?>> workByTag = new ConcurrentHashMap<>();
  private final AtomicLong lastTag = new AtomicLong();
  private final Running running;

  Scheduler(long task) {
    running = Running.start(task, this::workFor, workByTag::remove);
  }

  private Runnable workFor(long number) {
    Tick tick = new Tick(number, Lease.EndedBy.TASK);
    return WorkRunner.forLoop(tick, workByTag.get(Requests.leaseTag(tick.handle).call()));
  }

  /** Starts the job's loop. Adding a name twice is {@link ErrorKind#INVALID_ARGUMENT}. */
  public void add(Job job, Work<? super Tick, ?> work) {
    Objects.requireNonNull(job, "job");
    long tag = lastTag.incrementAndGet();
    workByTag.put(tag, Objects.requireNonNull(work, "work"));
    try {
      Requests.schedulerAddTagged(running.task, job.handle, tag).call();
    } catch (TickleaseException refused) {
      // A scheduler that has stopped does not say that the tag is done.
      workByTag.remove(tag);
      throw refused;
    }
  }

  /** Stops one job, as {@link Running#stop} does, and says whether it was there. */
  public boolean remove(String name) {
    Objects.requireNonNull(name, "name");
    return Requests.schedulerRemove(running.task, name).awaitOrLeaveRunning();
  }

  /** The names of the jobs, in byte order. */
  public List<String> names() {
    return names(null, Page.ALL).items();
  }

  /** Up to {@code limit} names that sort after {@code after}, which is null at first. */
  public Page<String> namesPage(String after, int limit) {
    return names(after, Page.limit(limit));
  }

  private Page<String> names(String after, long limit) {
    return new Page<>(Requests.schedulerNames(running.task, after, limit).call(), Json::text);
  }

  /** Waits until the scheduler is stopped, as {@link Running#waitStopped} does. */
  public void waitStopped() {
    running.waitStopped();
  }

  /** Stops every job, as {@link Running#stop} does. */
  public void stop() {
    running.stop();
  }

  /** Like {@link #stop}, but waits even if this thread is interrupted. */
  @Override
  public void close() {
    running.close();
  }
}
