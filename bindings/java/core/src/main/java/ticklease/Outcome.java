package ticklease;

/** How a run ended. */
public enum Outcome {
  /** It has not ended. */
  RUNNING,
  /** The work succeeded. */
  SUCCESS,
  /** The work failed. */
  FAILURE,
  /** The tick was closed without being finished. */
  ABANDONED,
  /** The holder died or was cut off. */
  LOST,
  /** A later release of ticklease wrote the outcome. */
  UNKNOWN
}
