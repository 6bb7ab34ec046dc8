package ticklease;

/** Any failure. Its kind is stable. Its message names the cause and the cure, and may change. */
public final class TickleaseException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The kind of failure. */
  private final ErrorKind kind;

  TickleaseException(ErrorKind kind, String message) {
    this(kind, message, null);
  }

  TickleaseException(ErrorKind kind, String message, Throwable cause) {
    super(message, cause);
    this.kind = kind;
  }

  /** The kind of failure. */
  public ErrorKind kind() {
    return kind;
  }

  /** Whether trying again may help. A write that failed in this way may have been applied. */
  public boolean isTransient() {
    return kind == ErrorKind.UNAVAILABLE || kind == ErrorKind.TIMEOUT;
  }
}
