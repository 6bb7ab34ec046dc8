package ticklease;

import java.util.concurrent.CompletableFuture;

/**
 * A function of the library with its arguments, not yet called. {@link Requests} makes them.
 *
 * <p>A call that the client's timeout bounds blocks its own thread, which is much the quickest way
 * for a lone caller. One that may wait long is started, so that it occupies no thread and can be
 * interrupted.
 *
 * @param <T> the function's output
 */
final class Request<T> {
  /** Calls {@link Abi}, and gives the status. */
  @FunctionalInterface
  interface Function {
    int call(CallMemory memory, long cancel);
  }

  final Output<T> output;
  private final Function function;

  private Request(Function function, Output<T> output) {
    this.function = function;
    this.output = output;
  }

  static Request<Void> ofNothing(Function function) {
    return new Request<>(function, new Output<>(bits -> null));
  }

  static Request<Boolean> ofFlag(Function function) {
    return new Request<>(function, Output.FLAG);
  }

  static Request<Integer> ofInt(Function function) {
    return new Request<>(function, new Output<>(bits -> (int) bits));
  }

  /** For a handle, too, which the caller must free. */
  static Request<Long> ofLong(Function function) {
    return new Request<>(function, new Output<>(bits -> bits));
  }

  static Request<Double> ofDouble(Function function) {
    return new Request<>(function, new Output<>(Double::longBitsToDouble));
  }

  static Request<byte[]> ofBytes(Function function) {
    return new Request<>(function, new Output<>(CallMemory::takeBytes));
  }

  static Request<String> ofString(Function function) {
    return new Request<>(function, new Output<>(CallMemory::takeString));
  }

  static Request<Json> ofJson(Function function) {
    return new Request<>(function, new Output<>(text -> Json.parse(CallMemory.takeString(text))));
  }

  /** Blocks this thread, whether or not it is interrupted, and throws unless the call succeeds. */
  T call() {
    return reply().get();
  }

  /** Like {@link #call}, for a caller that reads the status itself. */
  Reply<T> reply() {
    return reply(null);
  }

  /** Like {@link #reply()}, until {@code cancel} is triggered. It may be null. */
  Reply<T> reply(Handle cancel) {
    try (CallMemory memory = CallMemory.open()) {
      int status = function.call(memory, memory.of(cancel));
      return output.replyOf(status, memory.result(status));
    } finally {
      Log.flushIfExiting();
    }
  }

  /** Waits for the reply. An interruption cancels the call, or keeps it from starting. */
  Reply<T> awaitOrCancel() {
    Threads.checkInterrupt();
    try {
      return start().awaitOrCancel();
    } finally {
      Log.flushIfExiting();
    }
  }

  /** Waits for the output. After an interruption the call goes on in the background. */
  T awaitOrLeaveRunning() {
    return Threads.await(start().reply()).get();
  }

  /** Does not block. Throws if the library refuses the arguments. */
  PendingCall<T> start() {
    return PendingCall.start(this, new CompletableFuture<>());
  }

  /** Calls the function with a canceller that turns its result into an event. */
  void begin(long cancel) {
    try (CallMemory memory = CallMemory.open()) {
      memory.expect(Abi.PENDING, function.call(memory, cancel));
    }
  }
}
