package ticklease;

/** The kinds of {@link TickleaseException}, which are the same in every language. */
public enum ErrorKind {
  /** A name, an option or a URL is wrong. */
  INVALID_ARGUMENT(Abi.INVALID_ARGUMENT),
  /** The store cannot be reached, or cannot serve now. */
  UNAVAILABLE(Abi.UNAVAILABLE),
  /** The store was silent, or stopped work did not end. */
  TIMEOUT(Abi.TIMEOUT),
  /** A wait for a key ran out. */
  BUSY(Abi.BUSY),
  /** The credentials are wrong, or lack a right. */
  AUTH(Abi.AUTH),
  /** The lease is no longer held. */
  LEASE_LOST(Abi.LEASE_LOST),
  /** Two clocks disagree by more than a minute. */
  CLOCK_SKEW(Abi.CLOCK_SKEW),
  /** The store or the host, as it is set up, cannot do this. */
  UNSUPPORTED(Abi.UNSUPPORTED),
  /** The stored data is damaged, or in a newer format. */
  INCOMPATIBLE_STORE(Abi.INCOMPATIBLE_STORE),
  /** The thread was interrupted, or a stop ended the work before it had finished. */
  CANCELLED(Abi.CANCELLED),
  /** The client or the scheduler was closed. */
  CLOSED(Abi.CLOSED),
  /** A fault in ticklease, or a kind with no constant: see {@link TickleaseException#kindName}. */
  INTERNAL(Abi.INTERNAL);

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
