package ticklease;

/** Why a try was skipped. */
public enum SkipReason {
  /** Someone paused the job. */
  PAUSED,
  /** A key is held, or the reason has no constant: see {@link Skip#reasonName}. */
  BUSY,
  /** This tick or a later one was claimed, and no attempt is left to make. */
  ALREADY_RAN,
  /** The tick is too old, was superseded, or came before the job's first start. */
  NOT_DUE
}
