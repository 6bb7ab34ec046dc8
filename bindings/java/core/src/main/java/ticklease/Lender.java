package ticklease;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import javax.sql.DataSource;

/**
 * Serves one client's requests for a connection from a {@link DataSource}. It uses threads of its
 * own, since frameworks find the caller's transaction through the thread.
 */
final class Lender {
  /** How long a close leaves a connection to come back by itself, before it is aborted. */
  private static final long RETURN_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** How long a close then waits for a driver that does not heed the abort. */
  private static final long ABORT_NANOS = TimeUnit.SECONDS.toNanos(3);

  private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final DataSource source;
  private final Handle pool = new Handle(Requests.poolNew().call());

  /** Drivers and JNDI look for classes there. */
  private final ClassLoader loader = Thread.currentThread().getContextClassLoader();

  private final Set<Thread> workerThreads = ConcurrentHashMap.newKeySet();
  private final Set<Thread> timerThreads = ConcurrentHashMap.newKeySet();
  private final Set<Loan> loans = ConcurrentHashMap.newKeySet();
  private final ScheduledThreadPoolExecutor timer =
      new ScheduledThreadPoolExecutor(
          1, body -> thread("ticklease-pool-timer", body, timerThreads));

  /** Unbounded, since the library bounds the loans. */
  private final ExecutorService workers =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          Threads.IDLE_SECONDS,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          body -> thread("ticklease-pool", body, workerThreads));

  Lender(DataSource source) {
    this.source = source;
    timer.setRemoveOnCancelPolicy(true);
    timer.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
  }

  /** Gives the client's handle. Close this object afterwards, even if it fails. */
  long connect(Handle options) {
    workers.execute(this::takeLoans);
    return Requests.poolConnect(pool, options).call();
  }

  private Thread thread(String name, Runnable body, Set<Thread> threads) {
    Thread thread = Threads.daemon(name, body);
    thread.setContextClassLoader(loader);
    threads.removeIf(old -> old.getState() == Thread.State.TERMINATED);
    threads.add(thread);
    return thread;
  }

  private void takeLoans() {
    while (!workers.isShutdown()) {
      try {
        Reply<Long> next = Requests.poolNext(pool).reply();
        if (next.status() == Abi.CLOSED) {
          return;
        }
        start(next.get());
      } catch (Throwable failure) {
        // Most likely memory or threads are short. Every renewal depends on this thread.
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    }
  }

  private void start(long number) {
    Loan loan = new Loan(number, timer);
    try {
      loans.add(loan);
      workers.execute(() -> serve(loan));
    } catch (Throwable noThread) {
      loans.remove(loan);
      loan.refuse(noThread);
    }
  }

  private void serve(Loan loan) {
    try {
      loan.serve(source);
    } finally {
      loans.remove(loan);
    }
  }

  /** Waits until the connections are back and the threads have ended, even if it is interrupted. */
  synchronized void close() {
    if (workers.isShutdown()) {
      return;
    }
    workers.shutdown();
    Requests.poolClose(pool).call();
    loans.forEach(Loan::stopBorrowing);
    long returned = System.nanoTime() + RETURN_NANOS;
    workerThreads.forEach(thread -> Threads.join(thread, returned));
    // Not on this thread, since a driver may block even in an abort.
    loans.forEach(loan -> timer.execute(loan::abort));
    timer.shutdown();
    long aborted = System.nanoTime() + ABORT_NANOS;
    workerThreads.forEach(thread -> Threads.join(thread, aborted));
    timerThreads.forEach(thread -> Threads.join(thread, aborted));
    pool.free();
  }
}
