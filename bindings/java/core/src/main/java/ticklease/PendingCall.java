package ticklease;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** A call that occupies no thread. One queue and one thread serve all of them. */
final class PendingCall<T> {
  /** By tag. It is also the lock of the three fields below. */
  private static final Map<Long, PendingCall<?>> PENDING = new HashMap<>();

  private static long queue;
  private static boolean isServed;
  private static long lastTag;

  /** Not the request, which would keep a lease that is being watched from being collected. */
  private final Output<T> output;

  private final CompletableFuture<Reply<T>> reply;
  private final long tag;
  private final long cancel;

  private PendingCall(Output<T> output, CompletableFuture<Reply<T>> reply, long tag) {
    this.output = output;
    this.reply = reply;
    this.tag = tag;
    cancel = Abi.cancelNewAsync(queue, tag);
  }

  /** What depends on {@code reply} beforehand always runs on the one thread. */
  static <T> PendingCall<T> start(Request<T> request, CompletableFuture<Reply<T>> reply) {
    PendingCall<T> call = register(request.output, reply);
    try {
      request.begin(call.cancel);
      return call;
    } catch (RuntimeException | Error failure) {
      unregister(call.tag);
      throw failure;
    }
  }

  /** Waits for the reply. An interruption cancels the call. */
  Reply<T> awaitOrCancel() {
    try {
      return reply.get();
    } catch (InterruptedException interruption) {
      TickleaseException interrupted = Threads.interrupted();
      cancel();
      // A grant that came first is handed over, since dropping a tick would use it up.
      Reply<T> last = reply.join();
      if (last.isError()) {
        throw interrupted;
      }
      return last;
    } catch (ExecutionException failure) {
      throw new TickleaseException(ErrorKind.INTERNAL, "a wait failed", failure.getCause());
    }
  }

  /** What depends on this runs on the one thread, and so must not block or call users' code. */
  CompletableFuture<Reply<T>> reply() {
    return reply;
  }

  /** Does nothing once there is a reply, as handles are never used twice. */
  void cancel() {
    Abi.cancelTrigger(cancel, Abi.NONE);
  }

  private static <T> PendingCall<T> register(Output<T> output, CompletableFuture<Reply<T>> reply) {
    synchronized (PENDING) {
      if (!isServed) {
        long made = Requests.queueNew().call();
        Threads.daemon("ticklease-events", () -> serve(made)).start();
        queue = made;
        isServed = true;
      }
      PendingCall<T> call = new PendingCall<>(output, reply, ++lastTag);
      PENDING.put(call.tag, call);
      return call;
    }
  }

  private static PendingCall<?> unregister(long tag) {
    PendingCall<?> call;
    synchronized (PENDING) {
      call = PENDING.remove(tag);
    }
    if (call != null) {
      Abi.free(call.cancel);
    }
    return call;
  }

  private static void serve(long events) {
    while (true) {
      try {
        if (!deliverOne(events) && endIfUnused()) {
          Abi.free(events);
          return;
        }
      } catch (Throwable failure) {
        // Every other wait, and the news of every loss, depends on this thread.
        continue;
      }
    }
  }

  private static boolean deliverOne(long events) {
    try (CallMemory event = CallMemory.open()) {
      int status =
          Abi.queueNext(
              events, Threads.IDLE_SECONDS, event.out(0), event.out(1), event.out(2), Abi.NONE);
      if (status == Abi.OK) {
        deliver(unregister(event.longAt(0)), event.intAt(1), event.longAt(2));
      }
      return status == Abi.OK;
    }
  }

  private static <T> void deliver(PendingCall<T> call, int status, long result) {
    if (call == null) {
      // Its start failed after the call had begun.
      Abi.free(result);
      return;
    }
    Reply<T> reply;
    try {
      reply = call.output.replyOfEvent(status, result);
    } catch (Throwable failure) {
      Abi.free(result);
      call.reply.completeExceptionally(failure);
      return;
    }
    call.reply.complete(reply);
  }

  private static boolean endIfUnused() {
    synchronized (PENDING) {
      isServed = !PENDING.isEmpty();
      return !isServed;
    }
  }
}
