package ticklease;

import java.util.Locale;

/** Any failure. Its kind is stable. Its message names the cause and the cure, and may change. */
public final class TickleaseException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The kind of failure. */
  private final ErrorKind kind;

  /** The library's word for the kind, or null if it gave none. */
  private final String word;

  TickleaseException(ErrorKind kind, String message) {
    this(kind, message, null);
  }

  TickleaseException(ErrorKind kind, String message, Throwable cause) {
    this(kind, null, message, cause);
  }

  TickleaseException(ErrorKind kind, String word, String message, Throwable cause) {
    super(message, cause);
    this.kind = kind;
    this.word = word;
  }

  /** What another thread threw, with this thread's stack trace. */
  static TickleaseException relayed(Throwable cause) {
    if (cause instanceof TickleaseException) {
      TickleaseException ours = (TickleaseException) cause;
      return new TickleaseException(ours.kind, ours.word, ours.getMessage(), cause);
    }
    return new TickleaseException(ErrorKind.INTERNAL, cause.getMessage(), cause);
  }

  /** The kind of failure. */
  public ErrorKind kind() {
    return kind;
  }

  /** The exact word for the kind, such as {@code lease_lost}. Later releases may add words. */
  public String kindName() {
    return word != null ? word : kind.name().toLowerCase(Locale.ROOT);
  }

  /** Whether trying again may help. A write that failed in this way may have been applied. */
  public boolean isTransient() {
    return kind == ErrorKind.UNAVAILABLE || kind == ErrorKind.TIMEOUT;
  }
}
