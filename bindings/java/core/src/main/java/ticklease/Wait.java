package ticklease;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** A long call that occupies no thread. One queue and one thread serve all of them. */
final class Wait {
  /** Calls one of the {@code _async} functions. */
  @FunctionalInterface
  interface Starter {
    int start(Call call, long cancel, long queue, long tag);
  }

  /** By tag, which is the wait's cancel handle. It is also the lock of the two fields below. */
  private static final Map<Long, Wait> PENDING = new HashMap<>();

  private static long queue;
  private static boolean isServed;

  private final long cancel = Abi.cancelNew();
  private final CompletableFuture<Reply> reply = new CompletableFuture<>();

  private Wait() {}

  static Wait start(Starter starter) {
    Wait wait = new Wait();
    try {
      long into = enlist(wait);
      Call.run(call -> starter.start(call, wait.cancel, into, wait.cancel));
      return wait;
    } catch (RuntimeException | Error failure) {
      dismiss(wait.cancel);
      throw failure;
    }
  }

  /** Starts a call and waits for it, unless this thread is already interrupted. */
  static Reply await(Starter starter) {
    Threads.checkInterrupt();
    return start(starter).await();
  }

  /** Waits for the reply. An interruption cancels the call. */
  Reply await() {
    try {
      return reply.get();
    } catch (InterruptedException interruption) {
      TickleaseException interrupted = Threads.interrupted();
      cancel();
      // A grant that came first is handed over, since dropping a tick would use it up.
      Reply last = reply.join();
      if (last.isError()) {
        throw interrupted;
      }
      return last;
    } catch (ExecutionException failure) {
      throw new TickleaseException(ErrorKind.INTERNAL, "a wait failed", failure.getCause());
    }
  }

  /** What depends on this runs on the one thread, and so must not block or call users' code. */
  CompletableFuture<Reply> reply() {
    return reply;
  }

  /** Does nothing once there is a reply, as handles are never used twice. */
  void cancel() {
    Abi.cancelTrigger(cancel, Abi.NONE);
  }

  private static long enlist(Wait wait) {
    synchronized (PENDING) {
      if (!isServed) {
        long made = Call.run(call -> Abi.queueNew(call.out(), call.error()));
        Threads.daemon("ticklease-events", () -> serve(made)).start();
        queue = made;
        isServed = true;
      }
      PENDING.put(wait.cancel, wait);
      return queue;
    }
  }

  private static Wait dismiss(long tag) {
    Abi.free(tag);
    synchronized (PENDING) {
      return PENDING.remove(tag);
    }
  }

  private static void serve(long events) {
    while (true) {
      try {
        if (!deliverOne(events) && retire()) {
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
    try (Call call = Call.open()) {
      int status =
          Abi.queueNext(
              events, Threads.IDLE_SECONDS, call.out(0), call.out(1), call.out(2), Abi.NONE);
      if (status == Abi.OK) {
        deliver(dismiss(call.longAt(0)), call.intAt(1), call.longAt(2));
      }
      return status == Abi.OK;
    }
  }

  private static void deliver(Wait wait, int status, long result) {
    if (wait == null) {
      // Its start failed after the call had begun.
      Abi.free(result);
      return;
    }
    Reply reply;
    try {
      reply = Reply.of(status, result);
    } catch (Throwable failure) {
      Abi.free(result);
      wait.reply.completeExceptionally(failure);
      return;
    }
    wait.reply.complete(reply);
  }

  private static boolean retire() {
    synchronized (PENDING) {
      isServed = !PENDING.isEmpty();
      return !isServed;
    }
  }
}
