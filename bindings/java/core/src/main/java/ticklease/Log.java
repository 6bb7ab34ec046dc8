package ticklease;

import java.lang.System.Logger.Level;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * Passes records to the logger {@code ticklease}, while a client is open. The logger is the host's
 * code: it may be slow, and may throw anything.
 */
final class Log {
  static final Strays STRAYS = new Strays();

  private static final System.Logger LOGGER = System.getLogger("ticklease");

  /** The library numbers these 10, 20, 30 and 40. */
  private static final Level[] LEVELS = {Level.DEBUG, Level.INFO, Level.WARNING, Level.ERROR};

  private static final int STEP = 10;

  /** As many records as the library keeps. */
  private static final int CAPACITY = 1024;

  /** How soon a change of the logger's level takes effect, and how often strays are summed up. */
  private static final int POLL_SECONDS = 1;

  private static final Queue<Runnable> POSTED = new ArrayBlockingQueue<>(CAPACITY);

  /** Not the thread of the waits: a slow logger must not delay the news of a loss. */
  private static final Service SERVICE = new Service("ticklease-log", Log::serveOnce);

  private static volatile long straysDue = System.nanoTime();

  private Log() {}

  static void opened() {
    followLevel();
    SERVICE.opened();
  }

  static void closed() {
    SERVICE.closed();
    // The JVM may exit next.
    drain(0);
    writeStrays();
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
    if (System.nanoTime() - straysDue >= 0) {
      straysDue = System.nanoTime() + TimeUnit.SECONDS.toNanos(POLL_SECONDS);
      writeStrays();
    }
  }

  private static void writeStrays() {
    STRAYS.takeWarnings().forEach(warning -> write(Level.WARNING, warning, null));
  }

  private static void followLevel() {
    int index = 0;
    try {
      while (index < LEVELS.length && !LOGGER.isLoggable(LEVELS[index])) {
        index++;
      }
    } catch (Throwable brokenLogger) {
      // The level stays as it was.
      return;
    }
    Abi.logSetLevel((index + 1) * STEP);
  }

  /** Passes on a bounded number of records, so that it always returns. */
  private static void drain(double firstWait) {
    try (Call call = Call.open()) {
      for (int count = 0; count < CAPACITY; count++) {
        if (Abi.logNext(count == 0 ? firstWait : 0, call.out(0), call.out(1)) != Abi.OK) {
          break;
        }
        int index = Math.max(0, Math.min(LEVELS.length, call.intAt(0) / STEP) - 1);
        write(LEVELS[index], Call.takeString(call.longAt(1)), null);
      }
    }
    Runnable posted;
    for (int count = 0; count < CAPACITY && (posted = POSTED.poll()) != null; count++) {
      posted.run();
    }
  }
}
