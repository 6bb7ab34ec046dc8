package ticklease.spring;

/** A mistake in the application's properties or annotations. The message says how to correct it. */
final class SetupException extends RuntimeException {
  private static final long serialVersionUID = 1;

  SetupException(String message) {
    super(message);
  }

  SetupException(String message, Throwable cause) {
    super(message, cause);
  }
}
