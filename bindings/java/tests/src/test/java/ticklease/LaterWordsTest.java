package ticklease;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** It is in the binding's package, to make the reports that only a later library would give. */
class LaterWordsTest {
  @Test
  void a_skip_reason_with_no_constant_is_busy_and_keeps_its_word() {
    Skip skip = new Skip("no permit is free", "{\"reason\": \"limited\"}");
    assertEquals(SkipReason.BUSY, skip.reason());
    assertEquals("limited", skip.reasonName());
  }

  @Test
  void a_state_with_no_constant_is_what_the_other_fields_show_and_keeps_its_word() {
    Map.of(
            JobState.RUNNING, "\"holder\": {}, \"paused\": {}",
            JobState.PAUSED, "\"holder\": null, \"paused\": {}",
            JobState.OVERDUE, "\"overdue_since\": \"2027-01-01T00:00:00Z\"",
            JobState.IDLE, "\"holder\": null")
        .forEach(
            (nearest, fields) -> {
              JobStatus status = new JobStatus(Json.parse("{\"state\": \"new\", " + fields + "}"));
              assertEquals(nearest, status.state());
              assertEquals("new", status.stateName());
            });
  }

  @Test
  void an_outcome_or_a_severity_with_no_constant_keeps_its_word() {
    Json report =
        Json.parse(
            """
            {"outcome": "handed_over", "outcome_name": "handed_over", "severity": "notice"}
            """);
    assertEquals(Outcome.UNKNOWN, new Run(report).outcome());
    assertEquals("handed_over", new Run(report).outcomeName());
    assertEquals(SweepOutcome.UNKNOWN, new SweepReport(report).outcome());
    assertEquals("handed_over", new SweepReport(report).outcomeName());
    assertEquals(Severity.WARNING, new Finding(report).severity());
    assertEquals("notice", new Finding(report).severityName());
  }

  @Test
  void an_error_kind_with_no_constant_is_internal_and_keeps_its_word_across_threads() {
    Reply<Long> reply = new Reply<>(-99, null, "exhausted", "no room", "null");
    TickleaseException failure =
        assertThrows(
            TickleaseException.class,
            () -> Threads.await(CompletableFuture.failedFuture(reply.exception())));
    assertEquals(ErrorKind.INTERNAL, failure.kind());
    assertEquals("exhausted", failure.kindName());
  }

  @Test
  void the_words_are_those_of_every_language() {
    try (Client client = Ticklease.connect("memory://", "words")) {
      Job job = client.job("j", JobOptions.every(Duration.ofDays(3000)));
      job.tryRun(() -> {});
      assertEquals("already_ran", job.tryTick().skip().orElseThrow().reasonName());
      assertEquals("idle", job.status().stateName());
      assertEquals("success", job.status().lastRun().orElseThrow().outcomeName());
      // The library refuses the first, and the binding the second.
      for (String key : new String[] {"", "\0"}) {
        TickleaseException failure =
            assertThrows(TickleaseException.class, () -> client.tryAcquire(key));
        assertEquals("invalid_argument", failure.kindName());
      }
    }
  }
}
