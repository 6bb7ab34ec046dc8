package ticklease;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/**
 * What is recorded of an exception: a stack trace so short that its root cause still fits into the
 * 2 KiB that the library keeps.
 */
final class FailureText {
  private static final int FRAMES = 2;
  private static final int CAUSES = 3;

  /** Ends a chain whose {@code getCause} makes a new exception each time. */
  private static final int LONGEST_CHAIN = 100;

  private FailureText() {}

  /** Starts with {@link Texts#ofFailure}, and like that never fails. */
  static String of(Throwable failure) {
    StringBuilder text = new StringBuilder(Texts.ofFailure(failure));
    try {
      appendPlace(text, failure);
      List<Throwable> causes = causesOf(failure);
      for (int index = 0; index < causes.size(); index++) {
        if (index < CAUSES - 1 || index == causes.size() - 1) {
          text.append("\nCaused by: ").append(Texts.brief(Texts.ofFailure(causes.get(index))));
          appendPlace(text, causes.get(index));
        } else if (index == CAUSES - 1) {
          text.append("\n... ").append(causes.size() - CAUSES).append(" more");
        }
      }
      return text.toString();
    } catch (Throwable broken) {
      return text.toString();
    }
  }

  static List<Throwable> causesOf(Throwable failure) {
    Set<Throwable> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    seen.add(failure);
    List<Throwable> causes = new ArrayList<>();
    Throwable cause = failure.getCause();
    while (cause != null && causes.size() < LONGEST_CHAIN && seen.add(cause)) {
      causes.add(cause);
      cause = cause.getCause();
    }
    return causes;
  }

  /** The frame that threw, and the next one that is neither the JDK's nor this package's. */
  private static void appendPlace(StringBuilder text, Throwable failure) {
    int shown = 0;
    for (StackTraceElement frame : failure.getStackTrace()) {
      if (shown == 0 || isApplication(frame)) {
        text.append("\n\tat ").append(Texts.brief(frame));
        if (++shown == FRAMES) {
          return;
        }
      }
    }
  }

  private static boolean isApplication(StackTraceElement frame) {
    String module = frame.getModuleName();
    boolean isJdk = module != null && (module.startsWith("java.") || module.startsWith("jdk."));
    return !isJdk && !frame.getClassName().matches("ticklease\\.[^.]*");
  }
}
