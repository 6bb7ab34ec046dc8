package ticklease.tests;

import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;
import static ticklease.tests.Support.HOUR;
import static ticklease.tests.Support.ONCE;
import static ticklease.tests.Support.TTL;
import static ticklease.tests.Support.assertFails;
import static ticklease.tests.Support.bytes;
import static ticklease.tests.Support.get;
import static ticklease.tests.Support.outcome;
import static ticklease.tests.Support.placeOf;
import static ticklease.tests.Support.until;

import java.io.IOException;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import ticklease.Attempt;
import ticklease.Election;
import ticklease.ElectionOptions;
import ticklease.ErrorKind;
import ticklease.Job;
import ticklease.JobOptions;
import ticklease.JobState;
import ticklease.JobStatus;
import ticklease.Lease;
import ticklease.Outcome;
import ticklease.Running;
import ticklease.Scheduler;
import ticklease.Skip;
import ticklease.Tick;
import ticklease.Work;
import ticklease.tests.Support.Background;

class JobTest extends TwoClients {
  @Test
  @Tag("store")
  void a_tick_that_is_only_closed_is_abandoned() {
    Job job = a.job("j", ONCE.attempts(2));
    try (Attempt<Tick> attempt = job.tryTick()) {
      attempt.get().whenLost();
    }
    assertEquals(Outcome.ABANDONED, outcome(job));
    try (Tick tick = job.tryTick().get()) {
      assertTrue(tick.finish());
    }
    assertEquals(Outcome.SUCCESS, outcome(job));
  }

  @Test
  void what_the_work_throws_is_recorded_and_thrown_again() {
    Job job = a.job("j", ONCE.attempts(2));
    IOException checked = new IOException("no\0disk");
    Work<Tick, IOException> work =
        tick -> {
          throw checked;
        };
    assertSame(checked, assertThrows(IOException.class, () -> job.tryRun(work)));
    assertEquals(
        "java.io.IOException: no\\0disk" + placeOf(checked),
        job.status().lastRun().orElseThrow().error().orElseThrow());
    assertThrows(AssertionError.class, () -> job.tryRun(() -> fail("an error")));
    assertEquals(Outcome.FAILURE, outcome(job));
  }

  @Test
  void the_work_runs_on_the_callers_thread_and_closing_its_tick_does_nothing() {
    Job job = a.job("j", ONCE);
    Thread caller = Thread.currentThread();
    job.tryRun(
        tick -> {
          assertSame(caller, Thread.currentThread());
          tick.close();
          tick.ensureHeld();
        });
    assertFalse(caller.isInterrupted());
    assertEquals(Outcome.SUCCESS, outcome(job));
  }

  @Test
  void a_skip_and_a_status_have_the_ticks_times() {
    Job job = a.job("j", ONCE);
    Tick tick = job.tryTickAt(Instant.now()).get();
    tick.release();
    Instant next = tick.at().plus(Duration.ofDays(3000));
    Skip skip = job.tryTick().skip().orElseThrow();
    assertEquals(next, skip.nextAt().orElseThrow());
    assertTrue(skip.storeTime().isAfter(tick.at()));
    JobStatus status = b.jobStatus("j").orElseThrow();
    assertEquals(JobState.IDLE, status.state());
    assertEquals(tick.at(), status.lastSuccess().orElseThrow().tick());
    assertEquals(
        List.of("j"),
        b.jobsPage("", null, 5).items().stream().map(JobStatus::name).collect(toList()));
    b.deleteJob("j");
    assertEquals(Optional.empty(), b.jobStatus("j"));
    assertFalse(job.tryTickAt(Instant.EPOCH).isGranted());
  }

  @Test
  void a_forced_tick_runs_a_paused_job() {
    Job job = a.job("j", JobOptions.cron("@daily").tz(ZoneOffset.UTC).late(HOUR));
    b.pause("j");
    assertEquals("b", job.status().paused().orElseThrow().by());
    job.forceTick().get().finish(new IllegalStateException());
    assertTrue(job.status().lastRun().orElseThrow().isForced());
    assertEquals(Outcome.FAILURE, outcome(job));
  }

  @Test
  void waiting_gives_a_tick_of_the_schedule() {
    JobOptions options = JobOptions.every(Duration.ofSeconds(1)).offset(Duration.ofMillis(250));
    try (Tick tick = a.job("j", options).waitTick()) {
      assertEquals(250_000_000, tick.at().getNano());
      assertEquals("j", tick.key());
    }
  }

  @Test
  @Tag("store")
  void loops_share_the_ticks_outlive_failures_and_end_with_the_client() throws Exception {
    JobOptions options = JobOptions.every(Duration.ofMillis(300));
    List<Instant> ticks = new CopyOnWriteArrayList<>();
    Work<Tick, IOException> work =
        tick -> {
          ticks.add(tick.at());
          throw new IOException("a failure that the test wants");
        };
    a.job("j", options).start(work);
    Background<Void> other =
        Background.start(
            () -> {
              b.job("j", options).run(work);
              return null;
            });
    other.untilParked();
    System.gc();
    until("five ticks have run", () -> ticks.size() >= 5);
    b.close();
    get(other.result());
    int before = ticks.size();
    until("the loop that nobody kept runs on", () -> ticks.size() > before);
    a.close();
    assertEquals(ticks.size(), Set.copyOf(ticks).size());
  }

  @Test
  void a_scheduler_gives_each_job_its_own_work() throws Exception {
    Map<String, String> ran = new ConcurrentHashMap<>();
    JobOptions options = ONCE.runOnStart(true).spread(true).label("tenant");
    Scheduler scheduler = a.scheduler(2);
    for (String name : List.of("x", "y", "z")) {
      scheduler.add(a.job(name, options), tick -> ran.put(tick.key(), name));
    }
    assertFails(
        ErrorKind.INVALID_ARGUMENT,
        () -> scheduler.add(a.job("z", options), tick -> ran.put("z", "twice")));
    until("all have run", () -> ran.size() == 3);
    assertEquals(Map.of("x", "x", "y", "y", "z", "z"), ran);
    assertTrue(scheduler.remove("y"));
    assertFalse(scheduler.remove("y"));
    assertEquals(List.of("x", "z"), scheduler.names());
    assertEquals(List.of("z"), scheduler.namesPage("x", 1).items());
    scheduler.stop();
    scheduler.waitStopped();
    assertFails(ErrorKind.CLOSED, () -> scheduler.add(a.job("late", options), tick -> {}));
  }

  @Test
  void a_name_that_is_added_again_runs_its_new_work() throws Exception {
    CompletableFuture<Void> first = new CompletableFuture<>();
    CompletableFuture<Void> second = new CompletableFuture<>();
    Job job = a.job("j", JobOptions.every(Duration.ofMillis(200)));
    try (Scheduler scheduler = a.scheduler(1)) {
      scheduler.add(job, tick -> first.complete(null));
      get(first);
      assertTrue(scheduler.remove("j"));
      scheduler.add(job, tick -> second.complete(null));
      get(second);
    }
  }

  @Test
  void a_scheduler_keeps_no_work_that_was_removed_or_refused() throws Exception {
    try (Scheduler scheduler = a.scheduler(1)) {
      Reference<?> kept = addWork(work -> scheduler.add(a.job("kept", ONCE), work));
      Reference<?> removed = addWork(work -> scheduler.add(a.job("removed", ONCE), work));
      Reference<?> refused =
          addWork(
              work ->
                  assertFails(
                      ErrorKind.INVALID_ARGUMENT, () -> scheduler.add(a.job("kept", ONCE), work)));
      assertTrue(scheduler.remove("removed"));
      until(
          "both are collected",
          () -> {
            System.gc();
            return removed.get() == null && refused.get() == null;
          });
      assertNotNull(kept.get());
    }
  }

  private Reference<?> addWork(Consumer<Work<Tick, ?>> add) {
    // It captures something, or the JVM would keep one instance for ever.
    Work<Tick, ?> work = tick -> a.owner();
    add.accept(work);
    return new WeakReference<>(work);
  }

  @Test
  void an_abandoned_tick_is_recorded_as_that() {
    Job job = a.job("j", ONCE);
    Tick tick = job.tryTick().get();
    assertTrue(tick.abandon());
    assertFalse(tick.abandon());
    assertEquals(Outcome.ABANDONED, job.status().lastRun().orElseThrow().outcome());
  }

  @Test
  void interrupting_a_wait_for_a_stop_leaves_the_scheduler_running() {
    try (Scheduler scheduler = a.scheduler(1)) {
      Thread.currentThread().interrupt();
      assertFails(ErrorKind.CANCELLED, scheduler::waitStopped);
      assertTrue(Thread.interrupted());
      assertEquals(List.of(), scheduler.names());
    }
  }

  @Test
  void a_leader_whose_work_returns_keeps_its_lease() throws Exception {
    CompletableFuture<Lease> elected = new CompletableFuture<>();
    CompletableFuture<Thread> worker = new CompletableFuture<>();
    Election election = a.election("e", ElectionOptions.defaults().ttl(HOUR).grace(TTL));
    Running running =
        election.start(
            lease -> {
              elected.complete(lease);
              worker.complete(Thread.currentThread());
            });
    Lease lease = get(elected);
    Thread thread = get(worker);
    until("the work has ended", () -> thread.getState() != Thread.State.RUNNABLE);
    lease.saveCheckpoint(bytes("cursor"));
    assertEquals("a", b.election("e").leader().orElseThrow().owner());
    running.close();
    assertFalse(lease.isHeld());
  }

  @Test
  void work_in_the_background_has_its_starters_class_loader() throws Exception {
    ClassLoader loader = new ClassLoader() {};
    CompletableFuture<ClassLoader> seen = new CompletableFuture<>();
    Background.start(
        () -> {
          Thread.currentThread().setContextClassLoader(loader);
          return a.job("j", ONCE.runOnStart(true))
              .start(tick -> seen.complete(Thread.currentThread().getContextClassLoader()));
        });
    assertSame(loader, get(seen));
  }
}
