package ticklease;

/** The kinds of {@link TickleaseException}, which are the same in every language. */
public enum ErrorKind {
  /** A name, an option or a URL is wrong. */
  INVALID_ARGUMENT(-1),
  /** The store cannot be reached, or cannot serve now. */
  UNAVAILABLE(-2),
  /** The store was silent, or stopped work did not end. */
  TIMEOUT(-3),
  /** A wait for a key ran out. */
  BUSY(-4),
  /** The credentials are wrong, or lack a right. */
  AUTH(-5),
  /** The lease is no longer held. */
  LEASE_LOST(-6),
  /** Two clocks disagree by more than a minute. */
  CLOCK_SKEW(-7),
  /** The store or the host, as it is set up, cannot do this. */
  UNSUPPORTED(-8),
  /** The stored data is damaged, or in a newer format. */
  INCOMPATIBLE_STORE(-9),
  /** The thread was interrupted, or a stop ended the work before it had finished. */
  CANCELLED(-10),
  /** The client or the scheduler was closed. */
  CLOSED(-11),
  /** A fault in ticklease, or a kind with no constant: see {@link TickleaseException#kindName}. */
  INTERNAL(-12);

  private final int status;

  ErrorKind(int status) {
    this.status = status;
  }

  static ErrorKind of(int status) {
    for (ErrorKind kind : values()) {
      if (kind.status == status) {
        return kind;
      }
    }
    return INTERNAL;
  }
}
