package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.HOUR;
import static ticklease.tests.Support.ONCE;
import static ticklease.tests.Support.TTL;
import static ticklease.tests.Support.bytes;
import static ticklease.tests.Support.get;
import static ticklease.tests.Support.outcome;
import static ticklease.tests.Support.unique;
import static ticklease.tests.Support.until;

import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import ticklease.ErrorKind;
import ticklease.Job;
import ticklease.JobOptions;
import ticklease.Lease;
import ticklease.LeaseOptions;
import ticklease.Ledger;
import ticklease.Outcome;
import ticklease.Running;
import ticklease.TickleaseException;
import ticklease.tests.Support.Background;

/** System.Logger writes to java.util.logging unless something else is installed. */
@Execution(ExecutionMode.SAME_THREAD)
class LogTest extends TwoClients {
  private static final Logger LOGGER = Logger.getLogger("ticklease");

  private static final JobOptions OFTEN = JobOptions.every(Duration.ofMillis(100));

  private final List<LogRecord> records = new CopyOnWriteArrayList<>();
  private final String name = unique();
  private final Handler handler =
      new StreamHandler() {
        @Override
        public void publish(LogRecord record) {
          records.add(record);
        }
      };

  @BeforeEach
  void listen() {
    LOGGER.addHandler(handler);
  }

  @AfterEach
  void stopListening() {
    LOGGER.removeHandler(handler);
    LOGGER.setLevel(null);
  }

  private boolean has(Level level, String text) {
    return records.stream()
        .anyMatch(it -> it.getLevel() == level && it.getMessage().contains(text));
  }

  private void collectUntilWarned(String text) throws Exception {
    until(
        "the collector warns",
        () -> {
          System.gc();
          return has(Level.WARNING, text);
        });
  }

  @Test
  void a_failed_tick_is_a_warning_with_its_stack_trace() throws Exception {
    IOException failure = new IOException("a failure that the test wants {0}");
    a.job(name, ONCE.runOnStart(true))
        .start(
            tick -> {
              throw failure;
            });
    until("the library's record comes", () -> has(Level.WARNING, failure.getMessage()));
    until("the trace comes", () -> records.stream().anyMatch(it -> it.getThrown() == failure));
  }

  @Test
  void a_change_of_the_loggers_level_takes_effect() throws Exception {
    LOGGER.setLevel(Level.FINE);
    until(
        "a debug record comes",
        () -> {
          a.acquire(name).close();
          return has(Level.FINE, name);
        });
  }

  @Test
  void a_collected_lease_warns_and_is_not_released() throws Exception {
    a.tryAcquire(name, LeaseOptions.defaults().ttl(HOUR)).get().whenLost();
    collectUntilWarned(name);
    a.close();
    assertFalse(b.tryAcquire(name).isGranted());
  }

  @Test
  void a_collected_tick_is_no_longer_renewed() throws Exception {
    Job job = a.job(name, ONCE.ttl(TTL));
    job.tryTick();
    collectUntilWarned(name);
    until("it has expired", () -> outcome(job) != Outcome.RUNNING);
    assertEquals(Outcome.LOST, outcome(job));
  }

  @Test
  void thousands_of_leases_that_are_collected_at_once_are_summed_up() throws Exception {
    List<Lease> leases = new ArrayList<>();
    for (int index = 0; index < 5000; index++) {
      leases.add(a.tryAcquire(name + index, LeaseOptions.defaults().ttl(HOUR)).get());
    }
    leases.clear();
    until(
        "each is counted",
        () -> {
          System.gc();
          return collectedLeases().sum() >= 5000;
        });
    assertTrue(collectedLeases().count() <= 100, collectedLeases().count() + " lines");
  }

  /** How many leases each warning about collected leases stands for. */
  private IntStream collectedLeases() {
    return records.stream()
        .map(LogRecord::getMessage)
        .filter(it -> it.contains("lease") && it.contains("collected while held"))
        .mapToInt(it -> it.startsWith("the lease") ? 1 : Integer.parseInt(it.split(" ")[0]));
  }

  /** The pool is the one place where a test can make a loop's own code fail. */
  private static void setPool(Running running, Executor pool) throws Exception {
    field(running, "pool").set(running, pool);
  }

  private static Field field(Object owner, String name) throws NoSuchFieldException {
    Field field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }

  @Test
  void a_loop_whose_work_gets_no_thread_says_so_and_goes_on() throws Exception {
    AtomicInteger runs = new AtomicInteger();
    Running running = a.job(name, OFTEN).start(tick -> runs.incrementAndGet());
    Executor pool = (Executor) field(running, "pool").get(running);
    setPool(
        running,
        work -> {
          throw new StackOverflowError();
        });
    until("it says so", () -> has(Level.SEVERE, "no thread can be started"));
    setPool(running, pool);
    int before = runs.get();
    until("it goes on", () -> runs.get() > before + 1);
  }

  @Test
  void a_loop_that_cannot_wait_for_work_says_that_it_has_ended() throws Exception {
    Running running = a.job(name, OFTEN).start(tick -> {});
    Object task = field(running, "task").get(running);
    Method free = task.getClass().getDeclaredMethod("free");
    free.setAccessible(true);
    Future<?> end = Background.start(Executors.callable(running::waitStopped)).result();
    setPool(
        running,
        work ->
            Background.start(
                () -> {
                  free.invoke(task);
                  work.run();
                  return null;
                }));
    Throwable failure = assertThrows(ExecutionException.class, () -> get(end)).getCause();
    assertEquals(ErrorKind.INTERNAL, ((TickleaseException) failure).kind());
    until("it is logged", () -> has(Level.SEVERE, "a loop has ended"));
  }

  @Test
  void a_collected_pin_warns_and_stays() throws Exception {
    Ledger ledger = a.ledger("l");
    ledger.admit("t", bytes("id"));
    collectUntilWarned("collected while held, and stay");
    assertFalse(ledger.tombstone("t", bytes("id")));
  }
}
