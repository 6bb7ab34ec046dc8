package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.HOUR;
import static ticklease.tests.Support.LIMIT;
import static ticklease.tests.Support.ONCE;
import static ticklease.tests.Support.TTL;
import static ticklease.tests.Support.assertFails;
import static ticklease.tests.Support.bytes;
import static ticklease.tests.Support.get;
import static ticklease.tests.Support.outcome;
import static ticklease.tests.Support.sleepUntilInterrupted;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import ticklease.ErrorKind;
import ticklease.Job;
import ticklease.JobOptions;
import ticklease.Lease;
import ticklease.Ledger;
import ticklease.Outcome;
import ticklease.Probe;
import ticklease.Running;
import ticklease.Scheduler;
import ticklease.SweepOptions;
import ticklease.Tick;
import ticklease.TickleaseException;
import ticklease.Verdict;
import ticklease.tests.Support.Background;

class InterruptionTest extends TwoClients {
  /** Interrupts a call that waits, which must fail as cancelled and keep the flag. */
  private static void assertHeeds(Executable call) throws Exception {
    Background<Boolean> waiter =
        Background.start(
            () -> {
              assertFails(ErrorKind.CANCELLED, call);
              return Thread.interrupted();
            });
    waiter.untilParked();
    waiter.thread().interrupt();
    assertTrue(get(waiter.result()), "the interrupt flag is set");
  }

  @Test
  @Tag("store")
  void an_interrupted_acquire_gets_no_later_grant() throws Exception {
    Lease held = a.acquire("k");
    assertHeeds(() -> b.acquire("k"));
    held.release();
    a.acquire("k", LIMIT).release();
    assertEquals(0, b.metrics().leaseGrants());
  }

  @Test
  void the_waits_of_a_lease_heed_interruption() throws Exception {
    try (Lease lease = a.acquire("k")) {
      assertHeeds(lease::waitLost);
      assertHeeds(lease::waitStopping);
      assertHeeds(() -> lease.waitCancelled(ChronoUnit.FOREVER.getDuration()));
      assertHeeds(() -> b.acquire("k", ChronoUnit.FOREVER.getDuration()));
      assertTrue(lease.isHeld());
    }
  }

  @Test
  void the_waits_for_a_tick_heed_interruption() throws Exception {
    Job job = a.job("j", ONCE);
    Job soon = a.job("soon", JobOptions.every(Duration.ofSeconds(1)));
    assertHeeds(job::waitTick);
    assertHeeds(() -> job.run(tick -> {}));
    assertHeeds(() -> soon.tryTickAt(Instant.now().plusSeconds(55)));
    assertHeeds(() -> soon.tryRunAt(Instant.now().plusSeconds(55), tick -> {}));
    assertEquals(0, a.metrics().tickGrants());
  }

  @Test
  void a_thread_that_is_already_interrupted_claims_nothing_and_can_still_release() {
    Job job = a.job("j", ONCE);
    Lease lease = a.acquire("k");
    Thread.currentThread().interrupt();
    try {
      assertFails(ErrorKind.CANCELLED, () -> job.tryRun(() -> {}));
      assertFails(ErrorKind.CANCELLED, job::tryTick);
      assertFails(ErrorKind.CANCELLED, () -> a.acquire("free"));
      assertTrue(lease.release());
    } finally {
      assertTrue(Thread.interrupted());
    }
    assertFalse(job.tryRun(() -> {}).isSkipped());
  }

  @Test
  void an_interruption_that_races_the_claim_never_wastes_the_tick() throws Exception {
    for (int round = 0; round < 200; round++) {
      Job job = a.job("j" + round, ONCE);
      AtomicInteger runs = new AtomicInteger();
      Background<Object> racer =
          Background.start(
              () -> {
                try {
                  return job.tryRun(runs::incrementAndGet);
                } catch (TickleaseException cancelled) {
                  return cancelled;
                }
              });
      LockSupport.parkNanos(round * 5_000L);
      racer.thread().interrupt();
      Object result = get(racer.result());
      job.tryRun(runs::incrementAndGet);
      assertEquals(1, runs.get(), result::toString);
    }
  }

  @Test
  @Tag("store")
  void a_loss_interrupts_the_work_and_leaves_the_thread_clean() {
    Job job = a.job("j", ONCE.ttl(TTL));
    TickleaseException lost =
        assertFails(
            ErrorKind.LEASE_LOST,
            () ->
                job.tryRun(
                    tick -> {
                      b.revoke("j");
                      sleepUntilInterrupted();
                    }));
    assertInstanceOf(InterruptedException.class, lost.getCause());
    assertFalse(Thread.currentThread().isInterrupted());
  }

  @Test
  void work_that_only_polls_the_flag_does_not_leave_it_set() {
    Job job = a.job("j", ONCE.ttl(TTL).maxHold(Duration.ofSeconds(2)));
    assertFails(
        ErrorKind.LEASE_LOST,
        () ->
            job.tryRun(
                () -> {
                  while (!Thread.currentThread().isInterrupted()) {
                    LockSupport.park();
                  }
                }));
    assertFalse(Thread.currentThread().isInterrupted());
  }

  @Test
  void a_stop_tells_the_work_and_interrupts_it_after_the_grace() throws Exception {
    CompletableFuture<Tick> started = new CompletableFuture<>();
    CompletableFuture<Boolean> cancelled = new CompletableFuture<>();
    Job job = a.job("j", ONCE.runOnStart(true).grace(TTL));
    Running running =
        job.start(
            tick -> {
              started.complete(tick);
              tick.whenStopping().get();
              try {
                sleepUntilInterrupted();
              } finally {
                cancelled.complete(tick.isCancelled() && tick.isHeld());
              }
            });
    assertFalse(get(started).isStopping());
    running.stop();
    assertTrue(cancelled.getNow(false));
    assertEquals(List.of(), b.holders(""));
  }

  @Test
  void work_that_ignores_a_stop_is_a_timeout_and_keeps_its_key() throws Exception {
    Semaphore mayEnd = new Semaphore(0);
    CompletableFuture<Void> started = new CompletableFuture<>();
    Running running =
        a.job("j", ONCE.runOnStart(true).grace(Duration.ZERO).ttl(HOUR))
            .start(
                tick -> {
                  started.complete(null);
                  mayEnd.acquireUninterruptibly();
                });
    get(started);
    assertFails(ErrorKind.TIMEOUT, running::stop);
    assertFalse(b.tryAcquire("j").isGranted());
    mayEnd.release();
  }

  @Test
  void an_interrupted_stop_goes_on_in_the_background() throws Exception {
    CompletableFuture<Tick> started = new CompletableFuture<>();
    Semaphore mayEnd = new Semaphore(0);
    Job job = a.job("j", ONCE.runOnStart(true).grace(HOUR));
    Running running =
        job.start(
            tick -> {
              started.complete(tick);
              mayEnd.acquire();
            });
    Tick tick = get(started);
    assertHeeds(running::stop);
    assertTrue(tick.waitStopping(LIMIT));
    mayEnd.release();
    running.stop();
    assertEquals(Outcome.SUCCESS, outcome(job));
  }

  @Test
  void an_interrupted_removal_goes_on_in_the_background() throws Exception {
    CompletableFuture<Tick> started = new CompletableFuture<>();
    Semaphore mayEnd = new Semaphore(0);
    Job job = a.job("j", ONCE.runOnStart(true).grace(HOUR));
    try (Scheduler scheduler = a.scheduler(1)) {
      scheduler.add(
          job,
          tick -> {
            started.complete(tick);
            mayEnd.acquire();
          });
      try {
        Tick tick = get(started);
        assertHeeds(() -> scheduler.remove("j"));
        assertTrue(tick.waitStopping(LIMIT));
        assertEquals(List.of(), scheduler.names());
      } finally {
        mayEnd.release();
      }
    }
    assertEquals(Outcome.SUCCESS, outcome(job));
  }

  @Test
  void an_interrupted_sweep_interrupts_its_probe_and_deletes_nothing() throws Exception {
    Ledger ledger = a.ledger("l");
    ledger.put("t", bytes("id"));
    Thread sweeper = Thread.currentThread();
    CompletableFuture<Void> interrupted = new CompletableFuture<>();
    Probe probe =
        target -> {
          sweeper.interrupt();
          assertThrows(InterruptedException.class, Support::sleepUntilInterrupted);
          interrupted.complete(null);
          return Verdict.gone();
        };
    assertFails(
        ErrorKind.CANCELLED, () -> ledger.sweep(SweepOptions.defaults().probeTimeout(HOUR), probe));
    assertTrue(Thread.interrupted());
    get(interrupted);
    assertTrue(ledger.get("t", bytes("id")).isPresent());
  }
}
