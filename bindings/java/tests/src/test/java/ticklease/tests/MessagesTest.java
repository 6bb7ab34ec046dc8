package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.ONCE;
import static ticklease.tests.Support.assertFails;
import static ticklease.tests.Support.placeOf;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import ticklease.ClientOptions;
import ticklease.ErrorKind;
import ticklease.Job;
import ticklease.JobOptions;
import ticklease.LeaseOptions;
import ticklease.Outcome;
import ticklease.Run;
import ticklease.Ticklease;
import ticklease.TickleaseException;

/** What the binding makes of the caller's text. */
class MessagesTest extends TwoClients {
  private static final String HUGE = "x".repeat(1 << 20);

  /** It has no text, or fails to give it. */
  private static final class Mute extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final boolean isBroken;

    Mute(boolean isBroken) {
      this.isBroken = isBroken;
    }

    @Override
    public String toString() {
      if (isBroken) {
        throw new IllegalStateException();
      }
      return null;
    }
  }

  private static String trace(Throwable failure) {
    StringWriter text = new StringWriter();
    failure.printStackTrace(new PrintWriter(text));
    return text.toString();
  }

  @Test
  void options_show_only_the_start_of_a_long_value() {
    for (Object options :
        List.of(
            ClientOptions.defaults().owner(HUGE),
            LeaseOptions.defaults().label(HUGE),
            JobOptions.cron(HUGE))) {
      int length = options.toString().length();
      assertTrue(length < 1000, length + " characters");
      assertTrue(options.toString().contains("xxx..."));
    }
  }

  @Test
  void an_exception_shows_only_a_part_of_a_long_argument() {
    List<Executable> calls =
        List.of(
            () -> Ticklease.connect(HUGE + "://", "n"),
            () -> Ticklease.connect("memory://", HUGE),
            () -> a.tryAcquire(HUGE),
            () -> a.renew(HUGE),
            () -> a.job(HUGE, ONCE),
            () -> a.job("j", JobOptions.cron(HUGE)),
            () -> a.job("j", JobOptions.cron("0 3 * * *").tz(HUGE)));
    for (Executable call : calls) {
      int length = assertFails(ErrorKind.INVALID_ARGUMENT, call).getMessage().length();
      assertTrue(length < 10_000, "call " + calls.indexOf(call) + ": " + length + " characters");
    }
  }

  @Test
  void a_url_that_is_refused_leaves_no_password_in_the_exception_or_its_causes() {
    for (String rest : List.of("/?colour=red", ":port", "/\0", "/\ud800")) {
      String url = "redis://app:s3cret@127.0.0.1:1" + rest;
      String trace =
          trace(assertThrows(TickleaseException.class, () -> Ticklease.connect(url, "n")));
      assertFalse(trace.contains("s3cret"), trace);
    }
  }

  @Test
  void an_exception_that_cannot_be_shown_is_a_failure_under_the_name_of_its_class() {
    for (Mute thrown : List.of(new Mute(false), new Mute(true))) {
      Job job = a.job("job-" + thrown.isBroken, ONCE);
      Runnable work =
          () -> {
            throw thrown;
          };
      assertSame(thrown, assertThrows(Mute.class, () -> job.tryRun(work)));
      Run run = job.status().lastRun().orElseThrow();
      assertEquals(Outcome.FAILURE, run.outcome());
      assertEquals(Mute.class.getName() + placeOf(thrown), run.error().orElseThrow());
    }
  }
}
