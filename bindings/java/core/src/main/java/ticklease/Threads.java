package ticklease;

import java.security.AccessController;
import java.security.PrivilegedAction;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The binding's threads. All are daemons, and end when they have nothing to do. */
final class Threads {
  static final int IDLE_SECONDS = 5;

  /**
   * Runs users' code. Unbounded, since a loop, a scheduler and a sweep each bound their own work.
   */
  private static final Executor POOL =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          IDLE_SECONDS,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          body -> daemon("ticklease-work", body));

  private Threads() {}

  /**
   * A thread that inherits nothing from this one. It may outlast the application that happened to
   * start it, and would keep that application's class loader from being collected.
   */
  @SuppressWarnings("removal")
  static Thread daemon(String name, Runnable body) {
    PrivilegedAction<Thread> make =
        () -> {
          Thread thread = new Own(name, body);
          thread.setDaemon(true);
          thread.setContextClassLoader(Threads.class.getClassLoader());
          return thread;
        };
    // Before Java 24, a new thread otherwise refers to the loader of each class on this stack.
    return Runtime.version().feature() < 24 ? AccessController.doPrivileged(make) : make.run();
  }

  /** Whether {@link #daemon} made the current thread. */
  static boolean isOwn() {
    return Thread.currentThread() instanceof Own;
  }

  private static ThreadGroup rootGroup() {
    ThreadGroup group = Thread.currentThread().getThreadGroup();
    while (group.getParent() != null) {
      group = group.getParent();
    }
    return group;
  }

  /** The pool, with this thread's context class loader, where frameworks look for classes. */
  static Executor poolOfCaller() {
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    return body ->
        POOL.execute(
            () -> {
              Thread.currentThread().setContextClassLoader(loader);
              try {
                body.run();
              } finally {
                Thread.currentThread().setContextClassLoader(Threads.class.getClassLoader());
              }
            });
  }

  static <T> T await(CompletableFuture<T> future) {
    try {
      return future.get();
    } catch (InterruptedException interruption) {
      throw interrupted();
    } catch (ExecutionException failure) {
      throw TickleaseException.relayed(failure.getCause());
    } finally {
      Log.flushIfExiting();
    }
  }

  /** Waits until the thread has ended or the deadline has passed, and keeps an interruption. */
  static void join(Thread thread, long deadlineNanos) {
    boolean wasInterrupted = false;
    while (thread.isAlive() && deadlineNanos - System.nanoTime() > 0) {
      try {
        TimeUnit.NANOSECONDS.timedJoin(thread, deadlineNanos - System.nanoTime());
      } catch (InterruptedException interruption) {
        wasInterrupted = true;
      }
    }
    if (wasInterrupted) {
      Thread.currentThread().interrupt();
    }
  }

  static void checkInterrupt() {
    if (Thread.currentThread().isInterrupted()) {
      throw interrupted();
    }
  }

  /** Sets the interrupt flag again, and gives the exception to throw. */
  static TickleaseException interrupted() {
    Thread.currentThread().interrupt();
    return new TickleaseException(ErrorKind.CANCELLED, "the thread was interrupted");
  }

  private static final class Own extends Thread {
    Own(String name, Runnable body) {
      super(rootGroup(), body, name, 0, false);
    }
  }
}
