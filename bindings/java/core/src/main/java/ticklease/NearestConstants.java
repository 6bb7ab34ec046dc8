package ticklease;

/** Stands in for a word with no constant, where that depends on the report's other fields. */
final class NearestConstants {
  private NearestConstants() {}

  static JobState stateOf(JobStatus status) {
    if (status.holder().isPresent()) {
      return JobState.RUNNING;
    }
    if (status.paused().isPresent()) {
      return JobState.PAUSED;
    }
    return status.overdueSince().isPresent() ? JobState.OVERDUE : JobState.IDLE;
  }
}
