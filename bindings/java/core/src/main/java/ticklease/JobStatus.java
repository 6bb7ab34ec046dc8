package ticklease;

import java.time.Instant;
import java.util.Optional;

/** A job as the store has it. */
public final class JobStatus extends Report {
  JobStatus(Json json) {
    super(json);
  }

  /** The job's name. */
  public String name() {
    return json.get("name").text();
  }

  /** The schedule, such as {@code every 1h}. Empty if the job has never started. */
  public Optional<String> schedule() {
    return json.get("schedule").optional(Json::text);
  }

  /** What the job is doing. For a state with no constant, it is the first one that applies. */
  public JobState state() {
    return json.get("state").constant(nearestState());
  }

  /** The exact word for the state, such as {@code overdue}. Later releases may add words. */
  public String stateName() {
    return json.get("state").text();
  }

  private JobState nearestState() {
    if (holder().isPresent()) {
      return JobState.RUNNING;
    }
    if (paused().isPresent()) {
      return JobState.PAUSED;
    }
    return overdueSince().isPresent() ? JobState.OVERDUE : JobState.IDLE;
  }

  /** A run, or a plain lease on the name. */
  public Optional<Holder> holder() {
    return json.get("holder").optional(Holder::new);
  }

  /** The last attempt claimed. */
  public Optional<Run> lastRun() {
    return json.get("last_run").optional(Run::new);
  }

  /** The last run that succeeded. */
  public Optional<Run> lastSuccess() {
    return json.get("last_success").optional(Run::new);
  }

  /** Who paused the job, and when. */
  public Optional<Pause> paused() {
    return json.get("paused").optional(Pause::new);
  }

  /** The first tick that nobody claimed. */
  public Optional<Instant> overdueSince() {
    return json.get("overdue_since").optional(Json::time);
  }

  /** The next tick. */
  public Optional<Instant> nextAt() {
    return json.get("next_at").optional(Json::time);
  }

  /** Why no replica can run the job. */
  public Optional<String> problem() {
    return json.get("problem").optional(Json::text);
  }

  /** The store's time when the job was read. */
  public Instant storeTime() {
    return json.get("store_time").time();
  }
}
