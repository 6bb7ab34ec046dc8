package ticklease.spring.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.spring.tests.Support.until;

import java.io.IOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import ticklease.Client;
import ticklease.Holder;
import ticklease.JobStatus;
import ticklease.Tick;
import ticklease.spring.OncePerTick;

/** What a job takes from the two annotations. */
class ScheduleTest extends Applications {
  @Retention(RetentionPolicy.RUNTIME)
  @Scheduled(cron = "@hourly", zone = "UTC")
  @OncePerTick(name = "composed")
  @interface Hourly {}

  @Component("forms")
  static class Forms {
    @Scheduled(cron = "0 0 3 * * */2", zone = "Europe/Paris")
    @OncePerTick
    void springsDays() {}

    @Scheduled(cron = "0 0 3 * * *")
    @OncePerTick
    private void jvmsZone() {}

    @Scheduled(cron = "${cron}", zone = "${zone}")
    @OncePerTick(name = "${tenant}-#{1 + 1}")
    void placeholders() {}

    @Scheduled(fixedRate = 90_000)
    @OncePerTick
    void rate() {}

    @Scheduled(fixedDelay = 2, timeUnit = TimeUnit.HOURS)
    @OncePerTick(offset = "10m")
    void delay() {}

    @Scheduled(fixedRateString = "${minutes}", timeUnit = TimeUnit.MINUTES)
    @OncePerTick
    void number() {}

    @Scheduled(fixedDelayString = "PT6H", cron = "${absent:}")
    @OncePerTick
    void iso() {}

    @Scheduled(fixedRateString = "1h30m")
    @OncePerTick
    void units() {}

    @Scheduled(cron = "0 0 5 * * *", zone = "UTC")
    @Scheduled(cron = "0 30 4 * * *", zone = "UTC")
    @OncePerTick(name = "twice")
    void repeated() {}

    @Hourly
    void composed() {}
  }

  @Test
  void each_form_of_scheduled_gives_its_ticks() {
    Client client =
        client(Forms.class, "cron=0 15 * * * * ", "zone=GMT+5:30", "tenant=acme", "minutes=5");
    client.advance(Duration.ZERO);
    Map<String, String> next = new TreeMap<>();
    client.jobs("").forEach(job -> next.put(job.name(), job.nextAt().orElseThrow().toString()));
    assertEquals(
        new TreeMap<>(
            Map.ofEntries(
                // Crontab's */2 has no Friday.
                Map.entry("forms.springsDays", "2027-01-01T02:00:00Z"),
                // The tests' JVM is in Tokyo.
                Map.entry("forms.jvmsZone", "2027-01-01T18:00:00Z"),
                Map.entry("acme-2", "2027-01-01T00:45:00Z"),
                Map.entry("forms.rate", "2027-01-01T00:01:30Z"),
                Map.entry("forms.delay", "2027-01-01T00:10:00Z"),
                Map.entry("forms.number", "2027-01-01T00:05:00Z"),
                Map.entry("forms.iso", "2027-01-01T06:00:00Z"),
                Map.entry("forms.units", "2027-01-01T01:30:00Z"),
                Map.entry("twice", "2027-01-01T05:00:00Z"),
                Map.entry("twice-2", "2027-01-01T04:30:00Z"),
                Map.entry("composed", "2027-01-01T01:00:00Z"))),
        next);
  }

  static class Nightly {
    @Autowired Log log;

    @Scheduled(cron = "${cron:0 0 3 * * *}", zone = "UTC")
    @OncePerTick(name = "nightly", catchUp = "${window:7d}", attempts = 2, retryDelay = "10m")
    void run(Tick tick) throws IOException {
      log.add(tick.at() + " " + tick.cause() + " " + tick.attempt());
      if (log.lines.size() == 1) {
        throw new IOException("the disk is full");
      }
    }
  }

  @Test
  void two_replicas_retry_a_failure_and_run_each_tick_once() {
    Client client = client(Nightly.class, Scheduling.class);
    start(Nightly.class, Scheduling.class);
    client.advance(Duration.ofMinutes(189));
    assertEquals(
        START.plus(Duration.ofMinutes(190)),
        client.jobStatus("nightly").orElseThrow().retryAt().orElseThrow());
    client.advance(Duration.ofHours(30));
    assertEquals(
        List.of(
            "2027-01-01T03:00:00Z schedule 1",
            "2027-01-01T03:00:00Z schedule 2",
            "2027-01-02T03:00:00Z schedule 1"),
        log.lines);
    String error = client.history("nightly").get(2).error().orElseThrow();
    assertTrue(error.startsWith("java.io.IOException: the disk is full"), error);
  }

  @Test
  void the_nights_with_no_replica_are_caught_up() {
    log.add("no failure");
    Client watcher = client(Nightly.class, "ticklease.run-jobs=false");
    try (var replica = start(Nightly.class)) {
      replica.getBean(Client.class).advance(Duration.ZERO);
    }
    watcher.advance(Duration.ofDays(2));
    client(Nightly.class).advance(Duration.ZERO);
    assertEquals(
        List.of("no failure", "2027-01-01T03:00:00Z catch_up 1", "2027-01-02T03:00:00Z catch_up 1"),
        log.lines);
  }

  @Test
  void a_job_whose_cron_is_a_dash_runs_only_when_it_is_triggered() {
    log.add("no failure");
    Client client = client(Nightly.class, "cron=-");
    client.advance(Duration.ofDays(1));
    client.trigger("nightly");
    client.advance(Duration.ZERO);
    assertEquals(List.of("no failure", "2027-01-02T00:00:00Z trigger 1"), log.lines);
  }

  static class Options {
    @Autowired Log log;
    @Autowired Client client;

    @Scheduled(fixedRateString = "1h")
    @OncePerTick(
        name = "options",
        runOnStart = true,
        ttl = "7m",
        label = "v${version}",
        history = 2,
        checkpointPerTick = true)
    void run(Tick tick) {
      Holder holder = client.holders("options").get(0);
      Duration ttl = Duration.between(holder.since(), holder.until());
      log.add(holder.label() + " " + ttl + " " + tick.checkpoint().isPresent());
      tick.saveCheckpoint(new byte[] {1});
    }

    @Scheduled(fixedRateString = "1d")
    @OncePerTick(name = "spread", spread = true)
    void spread() {}

    @Scheduled(cron = "0 0 21 * * *", zone = "UTC")
    @OncePerTick(name = "late", runOnStart = true, late = "4h")
    void late() {}

    @Scheduled(fixedRateString = "1d")
    @OncePerTick(name = "bounded", runOnStart = true, ttl = "1h", maxHold = "5m")
    void bounded(Tick tick) {
      if (tick.remaining().compareTo(Duration.ofMinutes(5)) > 0) {
        throw new IllegalStateException("it may hold for " + tick.remaining());
      }
    }
  }

  @Test
  void the_other_options_reach_the_job() {
    Client client = client(Options.class, "version=7");
    client.advance(Duration.ofMinutes(150));
    assertEquals(List.of("v7 PT7M false", "v7 PT7M false", "v7 PT7M false"), log.lines);
    assertEquals(2, client.history("options").size());
    assertNotEquals(
        START.plus(Duration.ofDays(1)),
        client.jobStatus("spread").orElseThrow().nextAt().orElseThrow());
    assertEquals("success", client.history("late").get(0).outcome());
    assertEquals("success", client.history("bounded").get(0).outcome());
  }

  static class Delayed {
    @Scheduled(fixedRate = 1, initialDelay = 1, timeUnit = TimeUnit.DAYS)
    @OncePerTick(name = "tomorrow")
    void tomorrow() {}

    @Scheduled(fixedRateString = "1d", initialDelayString = "200ms")
    @OncePerTick(name = "soon")
    void soon() {}
  }

  @Test
  void a_replica_joins_a_job_after_its_initial_delay() throws Exception {
    Client client = client(Delayed.class);
    until("one has started", () -> client.jobStatus("soon").isPresent());
    client.advance(Duration.ZERO);
    assertEquals(List.of("soon"), client.jobs("").stream().map(JobStatus::name).toList());
  }
}
