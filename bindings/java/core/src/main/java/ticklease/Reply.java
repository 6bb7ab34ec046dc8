package ticklease;

/** A status, with its result if it is a success, or else with what its error object said. */
record Reply(int status, long value, String kindName, String message, String details) {
  /** Frees {@code result} if it is an error object. */
  static Reply of(int status, long result) {
    if (status == Abi.OK) {
      return new Reply(status, result, null, null, null);
    }
    try {
      String details = status > 0 ? Jna.string(Abi.errorDetails(result)) : "null";
      String kindName = status < 0 ? Jna.string(Abi.errorKindName(result)) : null;
      return new Reply(status, Abi.NONE, kindName, Jna.string(Abi.errorMessage(result)), details);
    } finally {
      Abi.free(result);
    }
  }

  boolean isOk() {
    return status == Abi.OK;
  }

  boolean isError() {
    return status < 0;
  }

  long get() {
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
