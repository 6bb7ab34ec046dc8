package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.HOUR;
import static ticklease.tests.Support.assertFails;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import ticklease.ErrorKind;
import ticklease.HistoryEntry;
import ticklease.Job;
import ticklease.JobStatus;
import ticklease.LeftOut;
import ticklease.Pause;
import ticklease.PauseOptions;
import ticklease.TriggerOptions;
import ticklease.Triggered;

/** The Java types of what an operator asks and is told. */
class ControlTest extends MovedTime {
  private static final TriggerOptions TRIGGER = TriggerOptions.defaults();

  @Test
  void a_gap_shows_in_the_history_the_status_and_the_metrics() {
    Job job = afterOutage(HOURLY, 4);
    job.tryRun(() -> {});
    HistoryEntry gap = b.history("j", 2).get(1);
    assertEquals("missed", gap.outcome());
    assertEquals(List.of(hour(1), hour(3)), List.of(gap.tick(), gap.lastTick()));
    assertEquals(3, gap.count());
    assertEquals(Optional.empty(), gap.started());
    JobStatus status = job.status();
    assertEquals(3, status.missed());
    assertEquals(Optional.of(hour(1)), status.missedFrom());
    assertEquals(3, a.metrics().missedTicks());
    assertEquals(2, a.metrics().runDuration().count());
    assertEquals(List.of(), b.history("unknown"));
  }

  @Test
  void a_trigger_lists_what_it_requested_and_what_it_left_out() {
    Job job = afterOutage(HOURLY, 3);
    job.tryRun(() -> {});
    TriggerOptions range = TRIGGER.until(hour(2)).at(hour(0));
    Triggered tried = job.trigger(range.dryRun(true));
    assertEquals(Optional.empty(), tried.id());
    assertEquals(List.of(hour(1), hour(2)), tried.requested());
    LeftOut done = tried.leftOut().get(0);
    assertEquals(hour(0), done.tick());
    assertEquals("succeeded", done.reason());

    assertEquals(Optional.of("mine"), job.trigger(range.id("mine")).id());
    assertEquals(2, job.runOwed(tick -> assertEquals("trigger", tick.cause())).runs());
    Triggered nothing = job.trigger(range);
    assertEquals(Optional.empty(), nothing.id());
    assertEquals(List.of(), nothing.requested());
    assertEquals(3, nothing.leftOut().size());

    assertEquals(3, job.trigger(range.again(true)).requested().size());
    assertEquals(3, job.cancelTriggers());
    assertEquals(0, job.status().requested());
  }

  @Test
  void the_epoch_is_a_time_like_any_other() {
    Job job = afterOutage(HOURLY, 1);
    assertEquals(List.of(Instant.EPOCH.plus(HOUR)), job.ticks(Instant.EPOCH, 1));
    assertEquals(
        List.of(Instant.EPOCH), job.trigger(TRIGGER.at(Instant.EPOCH).again(true)).requested());
  }

  @Test
  void a_pause_shows_its_reason_and_end_and_its_backlog_can_be_skipped() {
    Job job = afterOutage(CATCHING_UP, 2);
    job.pause(PauseOptions.defaults().reason("migration").duration(Duration.ofMinutes(90)));
    Pause pause = job.status().paused().orElseThrow();
    assertEquals(Optional.of("migration"), pause.reason());
    assertEquals(Optional.of(hour(4)), pause.until());
    job.resumeSkipping();
    assertTrue(job.runOwed(() -> {}).isSkipped());
    assertEquals(List.of("missed", "success"), outcomes(job));
  }

  @Test
  void bad_arguments_are_refused_by_name() {
    Job job = afterOutage(HOURLY, 1);
    assertRefused("count", () -> job.ticks(-1));
    assertRefused("count", () -> job.ticks(Integer.MAX_VALUE));
    assertRefused("limit", () -> job.history(0));
    assertRefused("history", () -> a.job("k", HOURLY.history(-1)));
    assertRefused("catch_up", () -> a.job("k", HOURLY.catchUp(HOUR.negated())));
    assertRefused("until", () -> job.trigger(TRIGGER.until(hour(0))));
    assertRefused("future", () -> job.trigger(TRIGGER.at(hour(9))));
    assertRefused("duration", () -> job.pause(PauseOptions.defaults().duration(Duration.ZERO)));
    assertFails(ErrorKind.INVALID_ARGUMENT, () -> job.ticks(Instant.MAX, 1));
    assertThrows(NullPointerException.class, () -> TRIGGER.at(null));
  }

  private static void assertRefused(String word, Runnable call) {
    String message = assertFails(ErrorKind.INVALID_ARGUMENT, call::run).getMessage();
    assertTrue(message.contains(word), message);
  }
}
