package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.HOUR;
import static ticklease.tests.Support.TTL;
import static ticklease.tests.Support.get;
import static ticklease.tests.Support.until;

import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import net.javacrumbs.shedlock.core.DefaultLockingTaskExecutor;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockExtender;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.LockingTaskExecutor;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.support.LockException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import ticklease.LeaseOptions;
import ticklease.TickleaseException;
import ticklease.shedlock.TickleaseLockProvider;
import ticklease.tests.Support.Background;

@Tag("store")
class ShedLockTest extends TwoClients {
  private final LockProvider provider = new TickleaseLockProvider(a);
  private final LockingTaskExecutor executor = new DefaultLockingTaskExecutor(provider);

  private static LockConfiguration lock(Duration atMost, Duration atLeast) {
    return new LockConfiguration(Instant.now(), "task", atMost, atLeast);
  }

  private static LockConfiguration lock(String name, Duration atLeast) {
    return new LockConfiguration(Instant.now(), name, HOUR, atLeast);
  }

  private void execute(Duration atMost, Duration atLeast, LockingTaskExecutor.Task task)
      throws Throwable {
    LockingTaskExecutor.TaskWithResult<Void> call =
        () -> {
          task.call();
          return null;
        };
    assertTrue(executor.executeWithLock(call, lock(atMost, atLeast)).wasExecuted());
  }

  /** Tries on another thread, since ShedLock's executor lets a thread enter its own lock again. */
  private boolean runsElsewhere() throws Exception {
    AtomicBoolean ran = new AtomicBoolean();
    LockingTaskExecutor other = new DefaultLockingTaskExecutor(new TickleaseLockProvider(b));
    Runnable task = () -> ran.set(true);
    get(
        Background.start(
                Executors.callable(() -> other.executeWithLock(task, lock(HOUR, Duration.ZERO))))
            .result());
    return ran.get();
  }

  private long minutesLeft() {
    return Math.round(
            Duration.between(Instant.now(), b.holders("task").get(0).until()).toSeconds() / 600.0)
        * 10;
  }

  @Test
  void a_task_excludes_others_until_it_ends() throws Throwable {
    execute(HOUR, Duration.ZERO, () -> assertFalse(runsElsewhere()));
    assertTrue(runsElsewhere());
  }

  @Test
  void the_lock_ends_after_lockAtMostFor_and_a_late_unlock_spares_the_next_holder()
      throws Throwable {
    execute(
        TTL,
        Duration.ZERO,
        () ->
            until(
                "another takes it",
                () -> b.tryAcquire("task", LeaseOptions.defaults().ttl(HOUR)).isGranted()));
    assertEquals("b", b.holders("task").get(0).owner());
  }

  @Test
  void lockAtLeastFor_outlasts_the_task_and_the_client() throws Throwable {
    execute(HOUR, Duration.ofMinutes(20), () -> assertEquals(60, minutesLeft()));
    a.close();
    assertFalse(runsElsewhere());
    assertEquals(20, minutesLeft());
  }

  @Test
  void the_lock_is_free_once_lockAtLeastFor_has_passed() throws Throwable {
    execute(HOUR, TTL, () -> {});
    until("another runs", this::runsElsewhere);
  }

  @Test
  void extending_sets_both_durations_anew() throws Throwable {
    execute(
        HOUR,
        Duration.ZERO,
        () -> {
          LockExtender.extendActiveLock(Duration.ofHours(2), Duration.ofMinutes(30));
          assertEquals(120, minutesLeft());
        });
    assertEquals(30, minutesLeft());
  }

  @Test
  void an_expired_lock_cannot_be_extended() throws Exception {
    SimpleLock lock = provider.lock(lock(TTL, Duration.ZERO)).orElseThrow();
    until("it has expired", () -> b.holders("task").isEmpty());
    assertEquals(Optional.empty(), lock.extend(HOUR, Duration.ZERO));
    assertTrue(runsElsewhere());
  }

  @Test
  void a_lock_that_was_extended_or_unlocked_cannot_be_used_again() throws Exception {
    SimpleLock first = provider.lock(lock(HOUR, Duration.ZERO)).orElseThrow();
    SimpleLock second = first.extend(HOUR, Duration.ZERO).orElseThrow();
    assertThrows(IllegalStateException.class, first::unlock);
    assertFalse(runsElsewhere());
    second.unlock();
    assertThrows(IllegalStateException.class, () -> second.extend(HOUR, Duration.ZERO));
    assertTrue(runsElsewhere());
  }

  @Test
  void a_task_that_leaves_its_thread_interrupted_still_unlocks() throws Throwable {
    execute(HOUR, Duration.ZERO, () -> Thread.currentThread().interrupt());
    assertTrue(Thread.interrupted());
    assertTrue(runsElsewhere());
  }

  @Test
  void a_failure_is_a_LockException_from_shedlock_7_on_and_ours_before() {
    SimpleLock released = provider.lock(lock("released", Duration.ZERO)).orElseThrow();
    SimpleLock kept = provider.lock(lock("kept", HOUR)).orElseThrow();
    SimpleLock extended = provider.lock(lock("extended", Duration.ZERO)).orElseThrow();
    a.close();
    Map<String, Executable> calls =
        Map.of(
            "take the lock \"new\"",
            () -> provider.lock(lock("new", Duration.ZERO)),
            "release the lock \"released\"",
            released::unlock,
            "release the lock \"kept\"",
            kept::unlock,
            "extend the lock \"extended\"",
            () -> extended.extend(HOUR, Duration.ZERO));
    calls.forEach(
        (what, call) -> {
          if (Integer.getInteger("ticklease.shedlock") < 7) {
            assertThrows(TickleaseException.class, call);
            return;
          }
          LockException failure = assertThrows(LockException.class, call);
          Throwable cause = assertInstanceOf(TickleaseException.class, failure.getCause());
          assertEquals("cannot " + what + ": " + cause.getMessage(), failure.getMessage());
        });
  }
}
