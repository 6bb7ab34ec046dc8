package ticklease.tests;

import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;
import static ticklease.tests.Support.assertFails;
import static ticklease.tests.Support.sleepUntilInterrupted;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import ticklease.ErrorKind;
import ticklease.Job;
import ticklease.Ran;
import ticklease.SkipReason;
import ticklease.Tick;
import ticklease.TickleaseException;
import ticklease.Work;

class RunOwedTest extends MovedTime {
  @Test
  void owed_ticks_run_in_order_on_the_callers_thread_and_are_counted() {
    Job job = afterOutage(CATCHING_UP, 3);
    Thread caller = Thread.currentThread();
    List<Tick> ticks = new ArrayList<>();
    Ran ran =
        job.runOwed(
            tick -> {
              assertSame(caller, Thread.currentThread());
              ticks.add(tick);
            });
    assertEquals(3, ran.runs());
    for (int index = 0; index < 3; index++) {
      assertEquals(hour(index + 1), ticks.get(index).at());
    }
    assertEquals("catch_up", ticks.get(0).cause());
    Ran again = job.runOwed(() -> fail("nothing is owed"));
    assertEquals(0, again.runs());
    assertEquals(SkipReason.ALREADY_RAN, again.skip().orElseThrow().reason());
  }

  @Test
  void a_try_takes_the_oldest_tick_and_a_fire_time_bounds_the_rest() {
    Job job = afterOutage(CATCHING_UP, 5);
    assertEquals(1, job.tryRun(tick -> assertEquals(hour(1), tick.at())).runs());
    assertEquals(2, job.runOwedAt(hour(3), tick -> {}).runs());
    assertEquals(hour(4), job.status().owedSince().orElseThrow());
  }

  @Test
  void a_failure_is_recorded_and_thrown_and_leaves_the_later_ticks_owed() {
    Job job = afterOutage(CATCHING_UP, 3);
    IOException thrown = new IOException("no disk");
    Work<Tick, IOException> work =
        tick -> {
          if (tick.at().equals(hour(2))) {
            throw thrown;
          }
        };
    assertSame(thrown, assertThrows(IOException.class, () -> job.runOwed(work)));
    assertEquals(List.of("failure", "success", "success"), outcomes(job));
    assertEquals(1, job.status().owed());
  }

  @Test
  void work_that_throws_after_it_has_finished_its_tick_uses_up_no_other() {
    Job job = afterOutage(CATCHING_UP, 3);
    Work<Tick, IOException> work =
        tick -> {
          tick.finish();
          // Until the next tick is won. The lease's end interrupts this thread, so it cannot sleep.
          while (job.history().size() < 3) {
            Thread.yield();
          }
          throw new IOException("afterwards");
        };
    assertThrows(IOException.class, () -> job.runOwed(work));
    assertRestRuns(job, 2);
  }

  @Test
  void an_interrupt_ends_it_after_the_current_run_and_uses_up_no_tick() {
    Job job = afterOutage(CATCHING_UP, 20);
    for (int round = 0; round < 10; round++) {
      assertEquals(1, job.runOwed(() -> Thread.currentThread().interrupt()).runs());
      assertFails(ErrorKind.CANCELLED, () -> job.runOwed(() -> fail("it was interrupted")));
      assertTrue(Thread.interrupted());
      a.advance(Duration.ZERO);
    }
    assertRestRuns(job, 10);
  }

  private void assertRestRuns(Job job, int ticks) {
    a.advance(Duration.ZERO);
    assertEquals(ticks, job.runOwed(tick -> assertEquals(1, tick.attempt())).runs());
    assertEquals(List.of("success"), outcomes(job).stream().distinct().collect(toList()));
  }

  @Test
  void a_loss_interrupts_the_work_and_ends_it() {
    Job job = afterOutage(CATCHING_UP, 3);
    Work<Tick, InterruptedException> work =
        tick -> {
          b.forceRevoke("j");
          assertFails(ErrorKind.LEASE_LOST, tick::renew);
          sleepUntilInterrupted();
        };
    TickleaseException lost = assertFails(ErrorKind.LEASE_LOST, () -> job.runOwed(work));
    assertEquals(InterruptedException.class, lost.getCause().getClass());
    assertFalse(Thread.currentThread().isInterrupted());
    assertEquals(2, job.status().owed());
  }

  @Test
  void a_hand_over_ends_it_and_is_refused_once_the_work_has_returned() {
    Job job = afterOutage(CATCHING_UP, 3);
    List<Tick> ticks = new ArrayList<>();
    Work<Tick, RuntimeException> work =
        tick -> {
          ticks.add(tick);
          tick.handOver();
        };
    assertEquals(1, job.runOwed(work).runs());
    assertEquals(List.of("handed_over", "success"), outcomes(job));
    assertFails(ErrorKind.LEASE_LOST, ticks.get(0)::handOver);
    assertEquals(3, b.job("j", CATCHING_UP).runOwed(() -> {}).runs());
  }
}
