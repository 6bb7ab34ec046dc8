package ticklease;

import static ticklease.Abi.NONE;

import java.lang.System.Logger.Level;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.LongConsumer;

/**
 * A job's loop or a candidacy, in the background. It goes on until it is stopped or its client is
 * closed, whether or not you keep this object. Its threads do not keep the JVM alive.
 */
public final class Running implements AutoCloseable {
  final Handle task;
  private final LongConsumer perform;
  private final Executor pool = Threads.poolOfCaller();
  private final CompletableFuture<Reply> end = new CompletableFuture<>();

  private Running(long task, LongConsumer perform) {
    this.task = new Handle(task);
    this.perform = perform;
  }

  /** Gives each piece of the task's work to {@code perform}, on a thread of its own. */
  static Running start(long task, LongConsumer perform) {
    Running running = new Running(task, perform);
    running.pull();
    if (running.end.isCompletedExceptionally()) {
      running.waitStopped();
    }
    return running;
  }

  static Wait.Starter next(Handle task) {
    return (c, cancel, queue, tag) -> Abi.taskNextAsync(c.of(task), cancel, queue, tag, c.error());
  }

  private void pull() {
    try {
      Wait.start(next(task)).reply().thenAccept(this::dispatch).exceptionally(this::breakDown);
    } catch (Throwable failure) {
      breakDown(failure);
    }
  }

  private void dispatch(Reply reply) {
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
    // Here and not in dispatch, so that a backlog cannot overflow the stack.
    pull();
    try {
      perform.accept(lease);
    } catch (Throwable failure) {
      // Otherwise the task would wait for this work for ever.
      Abi.free(lease);
      Log.write(Level.ERROR, "a loop's work could not be run or finished", failure);
    }
  }

  /** Nobody takes the task's work any more, so it must not go on claiming. This does not block. */
  private Void breakDown(Throwable cause) {
    long atOnce = Abi.cancelNew();
    Abi.cancelTrigger(atOnce, NONE);
    Abi.taskStop(task.number(), atOnce, NONE);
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
    Reply reply = Threads.await(end);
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
    Threads.interruptibly(this::halt);
  }

  /** Like {@link #stop}, but waits even if this thread is interrupted. */
  @Override
  public void close() {
    halt();
  }

  private long halt() {
    return Call.run(c -> Abi.taskStop(c.of(task), NONE, c.error()));
  }
}
