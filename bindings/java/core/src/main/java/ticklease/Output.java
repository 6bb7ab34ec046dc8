package ticklease;

import java.util.function.LongFunction;

/** Reads a function's output from its 64 bits, which may be a handle. */
final class Output<T> {
  static final Output<Boolean> FLAG = new Output<>(bits -> bits != 0);

  private final LongFunction<T> read;

  Output(LongFunction<T> read) {
    this.read = read;
  }

  /** {@code result} is the output after a success, and otherwise the error object. */
  Reply<T> replyOf(int status, long result) {
    return status == Abi.OK ? Reply.ofValue(read.apply(result)) : Reply.ofError(status, result);
  }

  Reply<T> replyOfEvent(int status, long result) {
    if (this == FLAG && (status == Abi.OK || status == Abi.EMPTY)) {
      // An event gives a flag as its status.
      Abi.free(result);
      return replyOf(Abi.OK, status == Abi.OK ? 1 : 0);
    }
    return replyOf(status, result);
  }
}
