package ticklease;

import java.lang.System.Logger.Level;

/** The logger {@code ticklease}. It is the host's code: it may be slow, and may throw anything. */
final class HostLogger {
  private static final String NAME = "ticklease";
  private static final System.Logger LOGGER = System.getLogger(NAME);

  /** Null unless the JDK's own logging is behind the logger. */
  private static final KeptHandlers KEPT = keptHandlers();

  private HostLogger() {}

  private static KeptHandlers keptHandlers() {
    try {
      // Without that module, KeptHandlers cannot even be loaded.
      Module provider = System.LoggerFinder.getLoggerFinder().getClass().getModule();
      return "java.logging".equals(provider.getName()) ? KeptHandlers.of(NAME) : null;
    } catch (SecurityException forbidden) {
      return null;
    }
  }

  /** Notes where records go now, for the time when the JVM exits. */
  static void refresh() {
    if (KEPT != null) {
      KEPT.refresh();
    }
  }

  static boolean isLoggable(Level level) {
    return usesKept() ? KEPT.isLoggable(level) : LOGGER.isLoggable(level);
  }

  /** {@code thrown} may be null. */
  static void write(Level level, String message, Throwable thrown) {
    if (usesKept()) {
      KEPT.publish(level, message, thrown);
    } else {
      LOGGER.log(level, message, thrown);
    }
  }

  private static boolean usesKept() {
    return KEPT != null && Exit.hasBegun();
  }
}
