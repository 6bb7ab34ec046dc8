package ticklease;

import java.lang.System.Logger.Level;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/**
 * A job's loop or a candidacy, in the background. It goes on until it is stopped or its client is
 * closed, whether or not you keep this object. Its threads do not keep the JVM alive.
 */
public final class Running implements AutoCloseable {
  final Handle task;
  private final LongFunction<Runnable> workFor;
  private final LongConsumer onTagDone;
  private final Executor pool = Threads.poolOfCaller();
  private final CompletableFuture<Reply<Long>> end = new CompletableFuture<>();

  private Running(long task, LongFunction<Runnable> workFor, LongConsumer onTagDone) {
    this.task = new Handle(task);
    this.workFor = workFor;
    this.onTagDone = onTagDone;
  }

  /** Runs the work for each lease that the task hands out, on a thread of its own. */
  static Running start(long task, LongFunction<Runnable> workFor) {
    return start(task, workFor, tag -> {});
  }

  /** For a scheduler. {@code workFor} has seen every tick of a tag before the tag is done. */
  static Running start(long task, LongFunction<Runnable> workFor, LongConsumer onTagDone) {
    Running running = new Running(task, workFor, onTagDone);
    running.pull();
    if (running.end.isCompletedExceptionally()) {
      running.waitStopped();
    }
    return running;
  }

  private void pull() {
    try {
      // Attached first, so that dispatch never runs on this stack, which a backlog would overflow.
      CompletableFuture<Reply<Long>> next = new CompletableFuture<>();
      next.thenAccept(this::dispatch).exceptionally(this::stopAfterFailure);
      PendingCall.start(Requests.taskNext(task), next);
    } catch (Throwable failure) {
      stopAfterFailure(failure);
    }
  }

  private void dispatch(Reply<Long> reply) {
    if (reply.status() == Abi.TAG_DONE) {
      onTagDone.accept(Long.parseLong(reply.details()));
      pull();
      return;
    }
    if (!reply.isOk()) {
      // The library has logged the work that a stop could not end.
      if (reply.isError() && ErrorKind.of(reply.status()) != ErrorKind.TIMEOUT) {
        Log.post(Level.ERROR, "a loop has ended", reply.exception());
      }
      end.complete(reply);
      return;
    }
    try {
      pool.execute(() -> work(reply.value()));
    } catch (Throwable noThread) {
      // The task records the work as failed, and goes on.
      Abi.free(reply.value());
      pull();
      Log.post(Level.ERROR, "no thread can be started for the work", noThread);
    }
  }

  private void work(long lease) {
    try {
      Runnable work;
      try {
        work = workFor.apply(lease);
      } finally {
        pull();
      }
      work.run();
    } catch (Throwable failure) {
      // Otherwise the task would wait for this work for ever.
      Abi.free(lease);
      Log.write(Level.ERROR, "a loop's work could not be run or finished", failure);
    }
  }

  /** Nobody takes the task's work any more, so it must not go on claiming. This does not block. */
  private Void stopAfterFailure(Throwable cause) {
    long atOnce = Abi.cancelNew();
    Abi.cancelTrigger(atOnce, Abi.NONE);
    Abi.taskStop(task.number(), atOnce, Abi.NONE);
    Abi.free(atOnce);
    String message = "a loop has ended, as it cannot wait for work: " + cause;
    Log.post(Level.ERROR, message, cause);
    end.completeExceptionally(new TickleaseException(ErrorKind.INTERNAL, message, cause));
    return null;
  }

  /** Waits for the end. An interruption stops the task before it is reported. */
  void join() {
    try {
      waitStopped();
    } finally {
      close();
    }
  }

  /**
   * Waits until the loop is stopped or its client is closed, and fails as {@link #stop} would, or
   * with the reason if the loop ends by itself. If this thread is interrupted, the loop goes on.
   */
  public void waitStopped() {
    Reply<Long> reply = Threads.await(end);
    if (reply.isError()) {
      throw reply.exception();
    }
  }

  /**
   * Starts nothing new, gives running work its grace, interrupts it, and waits until it has ended.
   * Fails with {@link ErrorKind#TIMEOUT} if it does not end; its lease is then left to expire. If
   * this thread is interrupted, the stop goes on in the background.
   */
  public void stop() {
    Requests.taskStop(task).awaitOrLeaveRunning();
  }

  /** Like {@link #stop}, but waits even if this thread is interrupted. */
  @Override
  public void close() {
    Requests.taskStop(task).call();
  }
}
