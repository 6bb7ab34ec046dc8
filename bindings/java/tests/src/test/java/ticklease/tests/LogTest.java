package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static ticklease.tests.Support.HOUR;
import static ticklease.tests.Support.ONCE;
import static ticklease.tests.Support.TTL;
import static ticklease.tests.Support.bytes;
import static ticklease.tests.Support.outcome;
import static ticklease.tests.Support.unique;
import static ticklease.tests.Support.until;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import ticklease.Job;
import ticklease.LeaseOptions;
import ticklease.Ledger;
import ticklease.Outcome;

/** System.Logger writes to java.util.logging unless something else is installed. */
@Execution(ExecutionMode.SAME_THREAD)
class LogTest extends TwoClients {
  private static final Logger LOGGER = Logger.getLogger("ticklease");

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
  void a_collected_pin_warns_and_stays() throws Exception {
    Ledger ledger = a.ledger("l");
    ledger.admit("t", bytes("id"));
    collectUntilWarned("a pin was collected");
    assertFalse(ledger.tombstone("t", bytes("id")));
  }
}
