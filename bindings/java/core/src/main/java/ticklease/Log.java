package ticklease;

import java.lang.System.Logger.Level;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * Passes records to the logger {@code ticklease}, while a client is open. The logger is the host's
 * code: it may be slow, and may throw anything.
 */
final class Log {
  static final LeakWarnings LEAKS = new LeakWarnings();

  private static final System.Logger LOGGER = System.getLogger("ticklease");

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

  /** How soon a change of the logger's level takes effect, and how often leaks are summed up. */
  private static final int POLL_SECONDS = 1;

  private static final Queue<Runnable> POSTED = new ArrayBlockingQueue<>(CAPACITY);

  /** Not the thread of the waits: a slow logger must not delay the news of a loss. */
  private static final SharedThread THREAD = new SharedThread("ticklease-log", Log::serveOnce);

  private static volatile long leaksDue = System.nanoTime();

  private Log() {}

  static void opened() {
    followLevel();
    THREAD.opened();
  }

  static void closed() {
    THREAD.closed();
    // The JVM may exit next.
    drain(0);
    writeLeaks();
  }

  /** Logs on this thread. {@code thrown} may be null. */
  static void write(Level level, String message, Throwable thrown) {
    try {
      LOGGER.log(level, message, thrown);
    } catch (Throwable brokenLogger) {
      // There is nowhere to report it, and the next record may fare better.
      return;
    }
  }

  /** Logs soon, for a thread that must not wait for the logger. */
  static void post(Level level, String message, Throwable thrown) {
    POSTED.offer(() -> write(level, message, thrown));
  }

  private static void serveOnce() {
    followLevel();
    drain(POLL_SECONDS);
    if (System.nanoTime() - leaksDue >= 0) {
      leaksDue = System.nanoTime() + TimeUnit.SECONDS.toNanos(POLL_SECONDS);
      writeLeaks();
    }
  }

  private static void writeLeaks() {
    LEAKS.takeWarnings().forEach(warning -> write(Level.WARNING, warning, null));
  }

  private static void followLevel() {
    try {
      Abi.logSetLevel(
          LEVELS.keySet().stream()
              .filter(number -> LOGGER.isLoggable(LEVELS.get(number)))
              .findFirst()
              .orElse(NO_RECORDS));
    } catch (Throwable brokenLogger) {
      // The level stays as it was.
      return;
    }
  }

  /** Passes on a bounded number of records, so that it always returns. */
  private static void drain(double firstWait) {
    try (CallMemory memory = CallMemory.open()) {
      for (int count = 0; count < CAPACITY; count++) {
        if (Abi.logNext(count == 0 ? firstWait : 0, memory.out(0), memory.out(1)) != Abi.OK) {
          break;
        }
        Level level = LEVELS.floorEntry(Math.max(Abi.LOG_DEBUG, memory.intAt(0))).getValue();
        write(level, CallMemory.takeString(memory.longAt(1)), null);
      }
    }
    Runnable posted;
    for (int count = 0; count < CAPACITY && (posted = POSTED.poll()) != null; count++) {
      posted.run();
    }
  }
}
