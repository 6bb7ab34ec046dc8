package ticklease;

import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.logging.ConsoleHandler;
import java.util.logging.Filter;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogManager;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;

/**
 * The level and the handlers that a logger of java.util.logging had before the JVM began to exit.
 *
 * <p>That package has a shutdown hook, which removes and closes every handler while the
 * application's hooks still run. Most handlers work after that, such as the console's and the
 * bridges to other frameworks. One that writes a file does not.
 */
final class KeptHandlers {
  private final Logger logger;

  private volatile Level level = Level.INFO;

  /** Null in a program that first connects while it exits. Its records go to the console. */
  private volatile Set<Handler> handlers;

  private KeptHandlers(Logger logger) {
    this.logger = logger;
  }

  /** Null under another log manager, which has its own way to shut down. */
  static KeptHandlers of(String name) {
    boolean isDefault = LogManager.getLogManager().getClass() == LogManager.class;
    return isDefault ? new KeptHandlers(Logger.getLogger(name)) : null;
  }

  void refresh() {
    Logger withLevel = logger;
    while (withLevel.getLevel() == null && withLevel.getParent() != null) {
      withLevel = withLevel.getParent();
    }
    Level levelNow = withLevel.getLevel();
    Set<Handler> handlersNow = attached();
    // Asked last, so that what was read cannot be half removed.
    if (!Exit.hasBegun()) {
      level = levelNow != null ? levelNow : Level.INFO;
      handlers = handlersNow;
    }
  }

  private Set<Handler> attached() {
    Set<Handler> found = new LinkedHashSet<>();
    for (Logger it = logger; it != null; it = it.getUseParentHandlers() ? it.getParent() : null) {
      Collections.addAll(found, it.getHandlers());
    }
    return found;
  }

  boolean isLoggable(System.Logger.Level wanted) {
    return wanted.getSeverity() >= level.intValue();
  }

  /** A record that only closed files wanted goes to the console. */
  void publish(System.Logger.Level severity, String message, Throwable thrown) {
    LogRecord record = new LogRecord(Level.parse(String.valueOf(severity.getSeverity())), message);
    record.setLoggerName(logger.getName());
    record.setThrown(thrown);
    if (!isLoggable(severity) || !passes(logger.getFilter(), record)) {
      return;
    }
    Set<Handler> all = attached();
    all.addAll(handlers != null ? handlers : Set.of());
    boolean isWanted = handlers == null;
    boolean isWritten = false;
    for (Handler handler : all) {
      handler.publish(record);
      if (severity.getSeverity() >= handler.getLevel().intValue()
          && passes(handler.getFilter(), record)) {
        isWanted = true;
        // A stream that is closed finds nothing loggable.
        isWritten |= !(handler instanceof StreamHandler) || handler.isLoggable(record);
      }
    }
    if (isWanted && !isWritten) {
      Handler console = new ConsoleHandler();
      console.setLevel(Level.ALL);
      console.publish(record);
    }
  }

  private static boolean passes(Filter filter, LogRecord record) {
    return filter == null || filter.isLoggable(record);
  }
}
