package ticklease.spring.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.spring.tests.Support.LIMIT;
import static ticklease.spring.tests.Support.actuator;
import static ticklease.spring.tests.Support.assertHas;
import static ticklease.spring.tests.Support.until;

import java.io.IOException;
import java.nio.file.Path;
import java.sql.Timestamp;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import ticklease.Client;
import ticklease.ClientOptions;
import ticklease.HistoryEntry;
import ticklease.JobStatus;
import ticklease.Ticklease;

/** examples/spring-boot, as two replicas on Postgres. Its nights are two seconds long. */
@Tag("postgres")
class ExampleTest {
  private static final int PAGES = 5;

  @TempDir Path folder;
  private final Map<String, Replica> replicas = new TreeMap<>();
  private Database database;
  private Client observer;

  @Test
  void each_tick_runs_once_through_a_reload_a_kill_an_outage_and_a_new_password() throws Exception {
    try (Database made = new Database(folder)) {
      database = made;
      start("first");
      start("second");
      untilAllAre("UP");
      ClientOptions options =
          ClientOptions.defaults().namespace("billing").timeout(LIMIT.dividedBy(6));
      try (Client client = Ticklease.connect(database.url(), options)) {
        observer = client;
        reload();
        kill();
        outage();
        for (Replica replica : living()) {
          replica.process().destroy();
          assertEquals(143, replica.exitStatus());
        }
        assertEachNightWasBilledOnce();
        assertNoReportWasWrittenTwice();
      }
    } catch (Throwable failure) {
      for (Replica replica : replicas.values()) {
        System.out.println("The output of " + replica.name() + ":\n" + replica.output());
      }
      throw failure;
    } finally {
      replicas.values().forEach(replica -> replica.process().destroyForcibly().onExit().join());
    }
  }

  /** The work is told, finishes its page on the pool, and hands the night over. */
  private void reload() throws Exception {
    Replica old = replicas.get(database.shutGate());
    Instant night = currentNight();
    old.process().destroy();
    until("the web server has drained", () -> old.output().contains("Graceful shutdown complete"));
    assertFalse(old.output().contains("Shutdown initiated"), "the pool closed under the work");
    database.openGate();
    assertEquals(143, old.exitStatus());
    assertHas(old.output(), "HikariPool-1 - Shutdown completed");

    start("reloaded");
    untilBilled(night);
    assertEquals(List.of("handed_over 1", "success 1"), runsOf(night));
    assertEquals(
        List.of(0, 1),
        database.sql.queryForList(
            "select page from tries where night = ? and replica = ? order by page",
            Integer.class,
            Timestamp.from(night),
            old.name()));
    untilAllAre("UP");
  }

  /** The other replica takes the next attempt when the lease has expired. */
  private void kill() throws Exception {
    Replica killed = replicas.get(database.shutGate());
    Instant night = currentNight();
    killed.process().destroyForcibly();
    assertEquals(137, killed.exitStatus());
    database.openGate();
    untilBilled(night);
    assertEquals(List.of("lost 1", "success 2"), runsOf(night));
  }

  /** One replica lives through it, and one starts in it. Both then need the new password. */
  private void outage() throws Exception {
    database.relay.setDown(true);
    Instant began = Instant.now();
    database.rotatePassword();
    Replica born = start("born-in-the-outage");
    untilAllAre("DOWN");
    assertHas(born.output(), "The jobs will begin when their store answers");
    assertHas(
        actuator(born.port(), "prometheus", null).body(),
        "ticklease_job_owed_ticks{name=\"billing\",namespace=\"billing\"} NaN");
    until("nights are owed", () -> observer.jobStatus("billing").orElseThrow().owed() > 1);

    database.relay.setDown(false);
    untilAllAre("UP");
    untilBilled(Instant.now());
    assertTrue(
        observer.history("billing").stream()
            .anyMatch(run -> run.tick().isAfter(began) && run.cause().equals("catch_up")));

    // So that the one that could not connect at its start must do the work.
    Replica elder = living().stream().filter(it -> it != born).findFirst().orElseThrow();
    elder.process().destroy();
    assertEquals(143, elder.exitStatus());
    untilBilled(Instant.now());
  }

  private void assertEachNightWasBilledOnce() {
    List<HistoryEntry> history = observer.history("billing");
    List<Instant> billed =
        history.stream()
            .filter(run -> run.outcome().equals("success"))
            .map(HistoryEntry::tick)
            .sorted()
            .toList();
    Instant first = history.get(history.size() - 1).tick();
    assertEquals(
        Stream.iterate(first, it -> it.plusSeconds(2)).limit(billed.size()).toList(), billed);
    for (Instant night : billed) {
      // Only a run that was cut short may leave a page, its last, to be tried again.
      long cutShort =
          runsOf(night).stream().filter(run -> !run.matches("(success|handed_over).*")).count();
      List<Integer> tries =
          database.sql.queryForList(
              "select page from tries where night = ?", Integer.class, Timestamp.from(night));
      assertEquals(PAGES, Set.copyOf(tries).size(), night + " has " + tries);
      assertTrue(tries.size() <= PAGES + cutShort, night + " has " + tries + " " + runsOf(night));
    }
  }

  private void assertNoReportWasWrittenTwice() {
    List<Timestamp> ticks = database.sql.queryForList("select tick from reports", Timestamp.class);
    assertFalse(ticks.isEmpty());
    assertEquals(ticks.size(), Set.copyOf(ticks).size(), ticks::toString);
  }

  private Replica start(String name) throws IOException {
    replicas.put(name, Replica.start(name, database, folder));
    return replicas.get(name);
  }

  private List<Replica> living() {
    return replicas.values().stream().filter(replica -> replica.process().isAlive()).toList();
  }

  private void untilAllAre(String status) throws Exception {
    List<Replica> both = living();
    assertEquals(2, both.size());
    for (Replica replica : both) {
      replica.untilHealthIs(status);
    }
  }

  private Instant currentNight() {
    return observer.jobStatus("billing").orElseThrow().currentRun().orElseThrow().tick();
  }

  private void untilBilled(Instant night) throws Exception {
    until(
        night + " is billed",
        () ->
            observer
                .jobStatus("billing")
                .flatMap(JobStatus::lastSuccess)
                .filter(run -> !run.tick().isBefore(night))
                .isPresent());
  }

  /** The outcome and the attempt of each, oldest first. */
  private List<String> runsOf(Instant night) {
    List<String> runs = new ArrayList<>();
    for (HistoryEntry run : observer.history("billing")) {
      if (run.tick().equals(night)) {
        runs.add(0, run.outcome() + " " + run.attempt());
      }
    }
    return runs;
  }
}
