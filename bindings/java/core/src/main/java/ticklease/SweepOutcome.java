package ticklease;

/** What a sweep did about one target. */
public enum SweepOutcome {
  /** {@link Verdict#alive} was applied. */
  ALIVE,
  /** {@link Verdict#gone} was applied. */
  GONE,
  /** {@link Verdict#unreachable} was applied. */
  UNREACHABLE,
  /** {@link Verdict#unknown} was applied, or the probe failed or timed out. */
  UNKNOWN,
  /** The budget ran out before the probe began or ended. */
  OUT_OF_BUDGET,
  /** The target was resumed or removed meanwhile. */
  SUPERSEDED,
  /** The store failed, or one of the target's values is damaged. */
  FAILED
}
