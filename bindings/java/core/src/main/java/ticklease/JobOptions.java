package ticklease;

import java.time.Duration;
import java.time.ZoneId;
import java.time.ZoneOffset;

/**
 * The schedule and options of a {@link Job}. It is immutable: each method returns a changed copy.
 */
public final class JobOptions {
  final Settings settings;

  private JobOptions(Settings settings) {
    this.settings = settings;
  }

  /** A tick at each multiple of the period since the Unix epoch. */
  public static JobOptions every(Duration period) {
    return new JobOptions(Settings.NONE.with("every", period));
  }

  /**
   * Ticks by 5 cron fields, 6 with the seconds first, or a name such as {@code @daily}. With {@code
   * "-"} the job has no ticks, and runs only when it is triggered or forced.
   */
  public static JobOptions cron(String expression) {
    return new JobOptions(Settings.NONE.with("cron", expression));
  }

  /**
   * The zone of a cron schedule: an IANA name, or an offset such as {@code +02:00}. The default is
   * UTC, never the host's zone.
   */
  public JobOptions tz(String tz) {
    return new JobOptions(settings.with("tz", tz));
  }

  /** Like {@link #tz(String)}. */
  public JobOptions tz(ZoneId tz) {
    return tz(tz.equals(ZoneOffset.UTC) ? "UTC" : tz.getId());
  }

  /**
   * Reads the cron expression as that scheduler does: {@code "spring"}, {@code "quartz"}, {@code
   * "robfig"}, {@code "apscheduler"} or {@code "celery"}. The default is crontab's reading.
   */
  public JobOptions dialect(String dialect) {
    return new JobOptions(settings.with("dialect", dialect));
  }

  /** Moves the ticks of {@link #every} this much later. */
  public JobOptions offset(Duration offset) {
    return new JobOptions(settings.with("offset", offset));
  }

  /** Takes the offset from a fixed hash of the job's name. */
  public JobOptions spread(boolean spread) {
    return new JobOptions(settings.with("spread", spread));
  }

  /**
   * How near the coming tick must be for a try to wait for it. The default is a tenth of the
   * period, up to 5 s.
   */
  public JobOptions early(Duration early) {
    return new JobOptions(settings.with("early", early));
  }

  /**
   * How long after its time a tick can be claimed. The default is 1 h for cron, and otherwise no
   * limit.
   */
  public JobOptions late(Duration late) {
    return new JobOptions(settings.with("late", late));
  }

  /** How often one tick may be granted. The default is 1: at most once. */
  public JobOptions attempts(int attempts) {
    return new JobOptions(settings.with("attempts", attempts));
  }

  /**
   * Makes each unclaimed tick owed for this long after its time. Owed ticks are granted oldest
   * first, one at a time. It replaces {@link #late}.
   */
  public JobOptions catchUp(Duration window) {
    return new JobOptions(settings.with("catch_up", window));
  }

  /** The wait before a failed tick's second attempt. It doubles for each further one. */
  public JobOptions retryDelay(Duration retryDelay) {
    return new JobOptions(settings.with("retry_delay", retryDelay));
  }

  /** Whether a checkpoint passes only between the runs of one tick. The default is false. */
  public JobOptions checkpointPerTick(boolean checkpointPerTick) {
    return new JobOptions(settings.with("checkpoint_per_tick", checkpointPerTick));
  }

  /** How many entries the history keeps, up to 10,000. The default is 20, and 0 keeps none. */
  public JobOptions history(int entries) {
    return new JobOptions(settings.with("history", entries));
  }

  /**
   * Makes each run hold one permit, so that only so many of the jobs that share the semaphore run
   * at once, on all replicas together. With none free a loop waits, and a try skips with the
   * {@linkplain Skip#reasonName reason name} {@code limited}.
   */
  public JobOptions limit(Semaphore semaphore) {
    return limit(semaphore.name() + "=" + semaphore.permits());
  }

  /**
   * Like {@link #limit(Semaphore)}, without needing a client. The text is the semaphore's name and
   * its number of permits, such as {@code exports=3}.
   */
  public JobOptions limit(String limit) {
    return new JobOptions(settings.with("limit", limit));
  }

  /** Whether the loop of a new job takes the current tick. The default is false. */
  public JobOptions runOnStart(boolean runOnStart) {
    return new JobOptions(settings.with("run_on_start", runOnStart));
  }

  /** How long a stop lets the work go on. The default is 10 s. */
  public JobOptions grace(Duration grace) {
    return new JobOptions(settings.with("grace", grace));
  }

  /** How long a dead replica keeps the job. Work may run longer. The default is 30 s. */
  public JobOptions ttl(Duration ttl) {
    return new JobOptions(settings.with("ttl", ttl));
  }

  /** Ends a run's lease after this long, so that hung work cannot keep the job. */
  public JobOptions maxHold(Duration maxHold) {
    return new JobOptions(settings.with("max_hold", maxHold));
  }

  /** What listings and skips show of a run. */
  public JobOptions label(String label) {
    return new JobOptions(settings.with("label", label));
  }

  @Override
  public String toString() {
    return "JobOptions" + settings;
  }
}
