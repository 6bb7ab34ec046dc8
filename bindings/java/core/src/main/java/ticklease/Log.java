package ticklease;

import java.lang.System.Logger.Level;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Passes records to the {@link HostLogger}: from a thread while a client is open, and all that are
 * left when one closes or the JVM exits.
 *
 * <p>The JVM halts when its last shutdown hook ends, which may be long after ours. So from our hook
 * on, each call passes on the records before it returns.
 */
final class Log {
  static final LeakWarnings LEAKS = new LeakWarnings();

  /** By the library's number. */
  private static final NavigableMap<Integer, Level> LEVELS =
      new TreeMap<>(
          Map.of(
              Abi.LOG_DEBUG, Level.DEBUG,
              Abi.LOG_INFO, Level.INFO,
              Abi.LOG_WARNING, Level.WARNING,
              Abi.LOG_ERROR, Level.ERROR));

  private static final int NO_RECORDS = Integer.MAX_VALUE;

  /** As many records as the library keeps. */
  private static final int CAPACITY = 1024;

  /** How soon a change of the logger's level takes effect, and how long our hook may wait idly. */
  private static final double POLL_SECONDS = 0.2;

  private static final long POLL_AT_EXIT_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
  private static final long LEAKS_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final Queue<Runnable> POSTED = new ArrayBlockingQueue<>(CAPACITY);
  private static final AtomicLong NOT_POSTED = new AtomicLong();
  private static final LogWrites WRITES = new LogWrites();

  /** Held from the start of a wait for a record until that record is written. */
  private static final Object WAIT = new Object();

  /** Not the thread of the waits: a slow logger must not delay the news of a loss. */
  private static final SharedThread THREAD = new SharedThread("ticklease-log", Log::serveOnce);

  private static volatile long leaksDue = System.nanoTime();
  private static volatile boolean isExiting;
  private static boolean hasHook;

  private Log() {}

  static void opened() {
    followLevel();
    addHookOnce();
    THREAD.opened();
  }

  static void closed() {
    THREAD.closed();
    followLevel();
    flush();
  }

  /** For the end of each call. The binding's own threads have no time for the logger. */
  static void flushIfExiting() {
    if (isExiting && !Threads.isOwn()) {
      flush();
    }
  }

  /** Logs on this thread. {@code thrown} may be null. */
  static void write(Level level, String message, Throwable thrown) {
    try {
      WRITES.run(() -> HostLogger.write(level, message, thrown));
    } catch (Throwable brokenLogger) {
      // There is nowhere to report it, and the next record may fare better.
      return;
    }
  }

  /** Logs soon, for a thread that must not wait for the logger. */
  static void post(Level level, String message, Throwable thrown) {
    if (!POSTED.offer(() -> write(level, message, thrown))) {
      NOT_POSTED.incrementAndGet();
    }
  }

  /** Logs on this thread what was posted. */
  static void writePosted() {
    WRITES.repeat(CAPACITY, Log::writeNextPosted);
    long dropped = NOT_POSTED.getAndSet(0);
    if (dropped > 0) {
      write(Level.WARNING, dropped + " log records were dropped, as the logger is too slow", null);
    }
  }

  private static boolean writeNextPosted() {
    Runnable posted = POSTED.poll();
    if (posted != null) {
      posted.run();
    }
    return posted != null;
  }

  private static synchronized void addHookOnce() {
    if (!hasHook) {
      if (!Exit.addHook("ticklease-exit", Log::atExit)) {
        isExiting = Exit.hasBegun();
      }
      hasHook = true;
    }
  }

  /** On a second thread, so that a logger that hangs cannot keep the JVM from exiting. */
  private static void atExit() {
    isExiting = true;
    Thread last = Threads.daemon("ticklease-last-log", Log::writeLast);
    last.start();
    WRITES.join(last);
  }

  private static void writeLast() {
    synchronized (WAIT) {
      flush();
    }
    if (THREAD.hasClients()) {
      // The library holds back the sums of bursts for a second, or until any client closes.
      Ticklease.connect("memory://", "exit").close();
    }
  }

  private static void serveOnce() {
    followLevel();
    if (isExiting) {
      // A flush can wait for a record that is being written, but not for one that is being taken.
      LockSupport.parkNanos(POLL_AT_EXIT_NANOS);
    }
    synchronized (WAIT) {
      if (!isExiting) {
        writeNext(POLL_SECONDS);
      }
    }
    drain();
    if (System.nanoTime() - leaksDue >= 0) {
      leaksDue = System.nanoTime() + LEAKS_NANOS;
      writeLeaks();
    }
  }

  private static void flush() {
    // Otherwise the logger itself has called us.
    if (!WRITES.isOnThisThread()) {
      drain();
      writeLeaks();
      WRITES.await();
    }
  }

  private static void writeLeaks() {
    WRITES.run(() -> LEAKS.takeWarnings().forEach(it -> write(Level.WARNING, it, null)));
  }

  private static void followLevel() {
    try {
      HostLogger.refresh();
      Abi.logSetLevel(
          LEVELS.keySet().stream()
              .filter(number -> HostLogger.isLoggable(LEVELS.get(number)))
              .findFirst()
              .orElse(NO_RECORDS));
    } catch (Throwable brokenLogger) {
      // The level stays as it was.
      return;
    }
  }

  /** Bounded, so that it always returns. A full queue is followed by the count of those dropped. */
  private static void drain() {
    WRITES.repeat(CAPACITY + 1, () -> writeNext(0));
    writePosted();
  }

  private static boolean writeNext(double waitSeconds) {
    try (CallMemory memory = CallMemory.open()) {
      if (Abi.logNext(waitSeconds, memory.out(0), memory.out(1)) != Abi.OK) {
        return false;
      }
      WRITES.run(
          () -> {
            Level level = LEVELS.floorEntry(Math.max(Abi.LOG_DEBUG, memory.intAt(0))).getValue();
            write(level, CallMemory.takeString(memory.longAt(1)), null);
          });
      return true;
    }
  }
}
