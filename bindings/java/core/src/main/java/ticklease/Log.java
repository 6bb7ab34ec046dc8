package ticklease;

import java.lang.System.Logger.Level;

/** Passes the library's records to the logger {@code ticklease}, while a client is open. */
final class Log {
  static final System.Logger LOGGER = System.getLogger("ticklease");

  /** The library numbers these 10, 20, 30 and 40. */
  private static final Level[] LEVELS = {Level.DEBUG, Level.INFO, Level.WARNING, Level.ERROR};

  private static final int STEP = 10;

  /** How soon a change of the logger's level takes effect. */
  private static final double POLL_SECONDS = 1;

  private static int clients;
  private static boolean isServed;

  private Log() {}

  static void opened() {
    followLevel();
    synchronized (Log.class) {
      if (!isServed) {
        // Not the thread of the waits: a slow logger must not delay the news of a loss.
        Threads.daemon("ticklease-log", Log::serve).start();
        isServed = true;
      }
      clients++;
    }
  }

  static void closed() {
    synchronized (Log.class) {
      clients--;
    }
    // The JVM may exit next.
    drain(0);
  }

  private static synchronized boolean retire() {
    isServed = clients > 0;
    return !isServed;
  }

  private static void serve() {
    while (!retire()) {
      followLevel();
      drain(POLL_SECONDS);
    }
  }

  private static void followLevel() {
    int index = 0;
    while (index < LEVELS.length && !LOGGER.isLoggable(LEVELS[index])) {
      index++;
    }
    Abi.logSetLevel((index + 1) * STEP);
  }

  /** Passes on at most as many records as the library keeps, so that it always returns. */
  private static void drain(double firstWait) {
    try (Call call = Call.open()) {
      for (int count = 0; count < 1024; count++) {
        if (Abi.logNext(count == 0 ? firstWait : 0, call.out(0), call.out(1)) != Abi.OK) {
          return;
        }
        int index = Math.max(0, Math.min(LEVELS.length, call.intAt(0) / STEP) - 1);
        write(LEVELS[index], Call.takeString(call.longAt(1)));
      }
    }
  }

  private static void write(Level level, String message) {
    try {
      LOGGER.log(level, message);
    } catch (RuntimeException brokenLogger) {
      // There is nowhere to report it, and the next record may fare better.
      return;
    }
  }
}
