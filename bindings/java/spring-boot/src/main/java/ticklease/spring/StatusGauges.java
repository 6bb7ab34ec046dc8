package ticklease.spring;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import ticklease.Client;
import ticklease.JobState;
import ticklease.JobStatus;
import ticklease.Run;
import ticklease.TickleaseException;

/**
 * Gauges of each job as the store has it, under the names of {@code ticklease status --prometheus}.
 * They are NaN while the store does not answer, or does not know the job.
 */
final class StatusGauges {
  /** Long enough for one reading to serve all the gauges of a scrape. */
  private static final Duration FRESH = Duration.ofSeconds(5);

  private record Series(
      String name, String unit, String description, ToDoubleFunction<JobStatus> value) {}

  private static final List<Series> SERIES =
      List.of(
          new Series(
              "last.success.timestamp",
              "seconds",
              "When the last successful run ended, or 0",
              job -> job.lastSuccess().flatMap(Run::ended).map(StatusGauges::seconds).orElse(0.0)),
          new Series(
              "next.tick.timestamp",
              "seconds",
              "When the next tick is",
              job -> job.nextAt().map(StatusGauges::seconds).orElse(Double.NaN)),
          new Series(
              "last.run.failed",
              null,
              "1 if the last run failed, was abandoned or lost its holder",
              job -> job.lastRun().map(StatusGauges::failed).orElse(0.0)),
          new Series(
              "owed.ticks", null, "Ticks that can still have a first attempt", JobStatus::owed),
          new Series(
              "missed.ticks", null, "Ticks of the latest gap that have not run", JobStatus::missed),
          new Series(
              "requested.runs", null, "Requested runs that have not ended", JobStatus::requested));

  private final Client client;
  private final List<String> names;
  private final Map<String, JobStatus> statuses = new HashMap<>();
  private long staleAtNanos = System.nanoTime();

  StatusGauges(Client client, List<String> names) {
    this.client = client;
    this.names = names;
  }

  void register(MeterRegistry registry, String job, Tags tags) {
    SERIES.forEach(series -> register(registry, job, tags, series));
    for (JobState state : JobState.values()) {
      Series series =
          new Series(
              "state", null, "1 if the job is in this state", it -> it.state() == state ? 1 : 0);
      register(registry, job, tags.and("state", state.name().toLowerCase(Locale.ROOT)), series);
    }
  }

  private void register(MeterRegistry registry, String job, Tags tags, Series series) {
    Gauge.builder("ticklease.job." + series.name(), () -> read(job, series))
        .baseUnit(series.unit())
        .description(series.description())
        .tags(tags)
        .register(registry);
  }

  private synchronized double read(String job, Series series) {
    if (System.nanoTime() - staleAtNanos >= 0) {
      refresh();
    }
    JobStatus status = statuses.get(job);
    return status == null ? Double.NaN : series.value().applyAsDouble(status);
  }

  private void refresh() {
    statuses.clear();
    try {
      names.forEach(name -> client.jobStatus(name).ifPresent(it -> statuses.put(name, it)));
    } catch (TickleaseException failure) {
      // The client has counted it. Each further job would cost the scrape another timeout.
      return;
    } finally {
      staleAtNanos = System.nanoTime() + FRESH.toNanos();
    }
  }

  private static double seconds(Instant time) {
    return time.toEpochMilli() / 1e3;
  }

  private static double failed(Run run) {
    return switch (run.outcomeName()) {
      case "failure", "abandoned", "lost" -> 1;
      case "running", "success", "handed_over" -> 0;
      default -> Double.NaN;
    };
  }
}
