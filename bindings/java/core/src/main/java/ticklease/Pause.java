package ticklease;

import java.time.Instant;

/** Who paused a job, and when. */
public final class Pause extends Report {
  Pause(Json json) {
    super(json);
  }

  /** The name of the client that paused it. */
  public String by() {
    return json.get("by").text();
  }

  /** When it was paused. */
  public Instant at() {
    return json.get("at").time();
  }
}
