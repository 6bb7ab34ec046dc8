package ticklease.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.HOUR;
import static ticklease.tests.Support.assertFails;
import static ticklease.tests.Support.bytes;
import static ticklease.tests.Support.get;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import ticklease.Client;
import ticklease.ErrorKind;
import ticklease.HistoryEntry;
import ticklease.Job;
import ticklease.JobOptions;
import ticklease.Running;
import ticklease.Scheduler;
import ticklease.Ticklease;
import ticklease.tests.Support.Background;

/** Loops and schedulers, in time that the test moves. */
class AdvanceTest extends MovedTime {
  @Test
  void the_loops_of_two_clients_have_run_each_tick_once_when_it_returns() {
    List<Instant> ticks = new CopyOnWriteArrayList<>();
    Job job = a.job("j", HOURLY);
    List<Instant> coming = job.ticks(24);
    job.start(tick -> ticks.add(tick.at()));
    b.job("j", HOURLY).start(tick -> ticks.add(tick.at()));
    a.advance(Duration.ofDays(1));
    assertEquals(24, ticks.size());
    assertEquals(coming, ticks);
  }

  @Test
  void a_scheduler_runs_more_jobs_than_its_limit_and_none_that_was_removed() {
    AtomicInteger runs = new AtomicInteger();
    try (Scheduler scheduler = a.scheduler(2)) {
      for (int index = 0; index < 5; index++) {
        scheduler.add(a.job("j" + index, HOURLY), tick -> runs.incrementAndGet());
      }
      a.advance(Duration.ofHours(3));
      assertEquals(15, runs.get());
      scheduler.remove("j0");
      a.advance(HOUR);
      assertEquals(19, runs.get());
    }
  }

  @Test
  void a_loop_catches_up_and_retries_after_a_delay_that_doubles() {
    Job job = afterOutage(CATCHING_UP.attempts(3).retryDelay(Duration.ofMinutes(5)), 2);
    job.start(
        tick -> {
          if (tick.at().equals(hour(1)) && tick.attempt() < 3) {
            throw new IOException("a failure that the test wants");
          }
        });
    a.advance(Duration.ofMinutes(14));
    assertEquals(List.of("failure", "failure", "success"), outcomes(job));
    Instant third = hour(2).plus(Duration.ofMinutes(45));
    assertEquals(third, job.status().retryAt().orElseThrow());
    a.advance(Duration.ofMinutes(2));
    assertEquals(List.of("success", "success", "failure", "failure", "success"), outcomes(job));
  }

  @Test
  void a_scheduler_serves_a_trigger_of_a_job_with_no_ticks() {
    List<String> causes = new CopyOnWriteArrayList<>();
    Job job = a.job("j", JobOptions.cron("-"));
    try (Scheduler scheduler = a.scheduler(1)) {
      scheduler.add(job, tick -> causes.add(tick.cause()));
      a.advance(HOUR);
      assertEquals(List.of(), causes);
      b.trigger("j");
      a.advance(Duration.ofSeconds(1));
      assertEquals(List.of("trigger"), causes);
      assertTrue(job.history(1).get(0).isExtra());
    }
  }

  @Test
  void a_loop_that_is_stopped_hands_its_tick_over_with_the_checkpoint() throws Exception {
    JobOptions options = HOURLY.checkpointPerTick(true).runOnStart(true);
    CompletableFuture<Void> begun = new CompletableFuture<>();
    Running first =
        a.job("j", options)
            .start(
                tick -> {
                  tick.saveCheckpoint(bytes("5"));
                  begun.complete(null);
                  tick.waitStopping();
                  tick.handOver();
                });
    get(begun);
    first.stop();
    List<String> pages = new CopyOnWriteArrayList<>();
    Job job = b.job("j", options);
    job.start(tick -> pages.add(tick.checkpoint().map(it -> new String(it, UTF_8)).orElse("0")));
    b.advance(HOUR);
    assertEquals(List.of("5", "0"), pages);
    assertEquals(List.of("success", "success", "handed_over"), outcomes(job));
    HistoryEntry taken = job.history().get(1);
    assertEquals(hour(0), taken.tick());
    assertEquals(1, taken.attempt());
    assertEquals(1, a.metrics().handOvers());
  }

  @Test
  void an_interrupt_ends_the_wait_for_work() throws Exception {
    CompletableFuture<Void> begun = new CompletableFuture<>();
    a.job("j", HOURLY)
        .start(
            tick -> {
              begun.complete(null);
              tick.waitStopping();
            });
    Background<?> advance =
        Background.start(() -> assertFails(ErrorKind.CANCELLED, () -> a.advance(HOUR)));
    get(begun);
    advance.thread().interrupt();
    get(advance.result());
  }

  @Test
  void time_moves_only_forwards_and_only_where_it_stands_still() {
    assertFails(ErrorKind.INVALID_ARGUMENT, () -> a.advance(HOUR.negated()));
    try (Client real = Ticklease.connect("memory://", "n")) {
      assertFails(ErrorKind.UNSUPPORTED, () -> real.advance(HOUR));
    }
  }
}
