package ticklease;

import java.time.Duration;

/** A summary of durations. */
public final class Timing extends Report {
  Timing(Json json) {
    super(json);
  }

  /** How many there were. */
  public long count() {
    return json.get("count").number().longValue();
  }

  /** Their sum. */
  public Duration sum() {
    return Duration.ofNanos(Math.round(json.get("sum_seconds").number().doubleValue() * 1e9));
  }

  /** The longest. */
  public Duration max() {
    return Duration.ofNanos(Math.round(json.get("max_seconds").number().doubleValue() * 1e9));
  }
}
