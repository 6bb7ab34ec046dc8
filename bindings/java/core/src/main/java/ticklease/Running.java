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
    return running;
  }

  static Wait.Starter next(Handle task) {
    return (c, cancel, queue, tag) -> Abi.taskNextAsync(c.of(task), cancel, queue, tag, c.error());
  }

  private void pull() {
    Wait.start(next(task)).reply().thenAccept(this::dispatch);
  }

  private void dispatch(Reply reply) {
    if (!reply.isOk()) {
      end.complete(reply);
      return;
    }
    try {
      pool.execute(
          () -> {
            // Here and not in dispatch, so that a backlog cannot overflow the stack.
            try {
              pull();
            } finally {
              perform.accept(reply.value());
            }
          });
    } catch (OutOfMemoryError noThread) {
      // The task records the work as failed, and goes on.
      Abi.free(reply.value());
      pull();
      Log.LOGGER.log(Level.ERROR, "no thread can be started for the work", noThread);
    }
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
   * Waits until the loop is stopped or its client is closed, and fails as {@link #stop} would. If
   * this thread is interrupted, the loop goes on.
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
