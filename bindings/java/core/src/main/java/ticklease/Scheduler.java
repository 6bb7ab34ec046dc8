package ticklease;

import static ticklease.Abi.NONE;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Runs the loops of any number of jobs on one timer, under one limit of concurrency. */
public final class Scheduler implements AutoCloseable {
  /** A new one for each addition, so that a slow removal cannot take away its successor. */
  private static final class Entry {
    final Work<? super Tick, ?> work;

    Entry(Work<? super Tick, ?> work) {
      this.work = Objects.requireNonNull(work, "work");
    }
  }

  private final Map<String, Entry> entries = new HashMap<>();
  private final Running running;

  Scheduler(long task) {
    running =
        Running.start(
            task, tick -> Performance.logged(new Tick(tick, Lease.Keeper.TASK), this::work));
  }

  private void work(Tick tick) throws Exception {
    Entry entry = entry(tick.key());
    if (entry == null) {
      throw new TickleaseException(ErrorKind.CANCELLED, "the job was removed");
    }
    entry.work.run(tick);
  }

  private Entry entry(String name) {
    synchronized (entries) {
      return entries.get(name);
    }
  }

  /** Starts the job's loop. Adding a name twice is {@link ErrorKind#INVALID_ARGUMENT}. */
  public void add(Job job, Work<? super Tick, ?> work) {
    Entry entry = new Entry(work);
    // The first tick may come at once, and waits here for its work. Adding touches no store.
    synchronized (entries) {
      Call.run(c -> Abi.schedulerAdd(c.of(running.task), c.of(job.handle), NONE, c.error()));
      entries.put(job.name(), entry);
    }
  }

  /** Stops one job, as {@link Running#stop} does, and says whether it was there. */
  public boolean remove(String name) {
    Entry entry = entry(Objects.requireNonNull(name, "name"));
    return Threads.interruptibly(
        () -> {
          try {
            return Call.flag(
                c ->
                    Abi.schedulerRemove(
                        c.of(running.task), c.text(name), NONE, c.out(), c.error()));
          } finally {
            synchronized (entries) {
              entries.remove(name, entry);
            }
          }
        });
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
    return new Page<>(
        Call.json(
            c ->
                Abi.schedulerNames(
                    c.of(running.task), c.textOrNull(after), limit, NONE, c.out(), c.error())),
        Json::text);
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
