package ticklease;

/** What a job is doing. The first that applies is given. */
public enum JobState {
  /** Its key is held. */
  RUNNING,
  /** Someone paused it. */
  PAUSED,
  /** A tick has passed that nobody claimed. */
  OVERDUE,
  /** It waits for its next tick. */
  IDLE
}
