package ticklease;

/** A status, with its output if it is a success, or else with what its error object said. */
final class Reply<T> {
  private final int status;
  private final T value;
  private final String kindName;
  private final String message;
  private final String details;

  Reply(int status, T value, String kindName, String message, String details) {
    this.status = status;
    this.value = value;
    this.kindName = kindName;
    this.message = message;
    this.details = details;
  }

  static <T> Reply<T> ofValue(T value) {
    return new Reply<>(Abi.OK, value, null, null, null);
  }

  /** For any other status than OK. Frees the error object. */
  static <T> Reply<T> ofError(int status, long error) {
    try {
      String details = status > 0 ? Jna.string(Abi.errorDetails(error)) : "null";
      String kindName = status < 0 ? Jna.string(Abi.errorKindName(error)) : null;
      return new Reply<>(status, null, kindName, Jna.string(Abi.errorMessage(error)), details);
    } finally {
      Abi.free(error);
    }
  }

  int status() {
    return status;
  }

  T value() {
    return value;
  }

  String message() {
    return message;
  }

  String details() {
    return details;
  }

  boolean isOk() {
    return status == Abi.OK;
  }

  boolean isError() {
    return status < 0;
  }

  T get() {
    if (!isOk()) {
      throw exception();
    }
    return value;
  }

  /** The answer of a try that was not granted. Throws if it is an error. */
  Skip skip() {
    if (isError()) {
      throw exception();
    }
    return new Skip(message, details);
  }

  TickleaseException exception() {
    return exception(null);
  }

  TickleaseException exception(Throwable cause) {
    return new TickleaseException(ErrorKind.of(status), kindName, message, cause);
  }
}
