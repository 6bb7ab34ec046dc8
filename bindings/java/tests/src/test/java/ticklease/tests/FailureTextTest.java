package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.ONCE;

import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import ticklease.Job;

/** What the history says of an exception. */
class FailureTextTest extends TwoClients {
  private static final String HERE = "\tat ticklease.tests.FailureTextTest\\.";

  private String recorded(Throwable failure) {
    Job job = a.job("j", ONCE);
    job.tryTick().get().finish(failure);
    return job.history(1).get(0).error().orElseThrow();
  }

  private static void parsePage() {
    Integer.parseInt("five");
  }

  private static void charge() {
    try {
      parsePage();
    } catch (NumberFormatException cause) {
      throw new IllegalStateException("no page", cause);
    }
  }

  @Test
  void it_has_the_place_and_the_cause_and_passes_over_the_frames_of_the_jdk() {
    Job job = a.job("j", ONCE);
    assertThrows(IllegalStateException.class, () -> job.tryRun(() -> charge()));
    assertLinesMatch(
        List.of(
            "java.lang.IllegalStateException: no page",
            HERE + "charge\\(FailureTextTest.java:\\d+\\)",
            HERE + "lambda.*",
            "Caused by: java.lang.NumberFormatException: For input string: \"five\"",
            "\tat java.base/java.lang.NumberFormatException.*",
            HERE + "parsePage.*"),
        List.of(job.history(1).get(0).error().orElseThrow().split("\n")));
  }

  @Test
  void a_long_chain_of_long_messages_still_shows_its_root() {
    Throwable failure = new IOException("the root");
    for (int index = 0; index < 10; index++) {
      failure = new IllegalStateException("x".repeat(5000), failure);
    }
    String text = recorded(new IOException("the top", failure));
    assertTrue(text.startsWith("java.io.IOException: the top\n"), text);
    assertTrue(text.contains("\n... 8 more\nCaused by: java.io.IOException: the root\n\tat"), text);
  }

  @Test
  void causes_that_form_a_circle_show_once() {
    Throwable first = new IOException("first");
    Throwable second = new IOException("second", first);
    first.initCause(second);
    first.setStackTrace(new StackTraceElement[0]);
    second.setStackTrace(new StackTraceElement[0]);
    assertEquals(
        "java.io.IOException: first\nCaused by: java.io.IOException: second", recorded(first));
  }
}
