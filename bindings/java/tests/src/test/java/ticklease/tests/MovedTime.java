package ticklease.tests;

import static ticklease.tests.Support.unique;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import ticklease.Client;
import ticklease.HistoryEntry;
import ticklease.Job;
import ticklease.JobOptions;
import ticklease.Ticklease;

/** Two clients of a store whose time stands at half past hour 0, until a test moves it. */
abstract class MovedTime {
  static final JobOptions HOURLY = JobOptions.cron("0 * * * *");
  static final JobOptions CATCHING_UP = HOURLY.catchUp(Duration.ofDays(1));

  private final String url = "memory://" + unique() + "?now=2027-01-01T00:30:00Z";
  final Client a = Ticklease.connect(url, "tests");
  final Client b = Ticklease.connect(url, "tests");

  static Instant hour(int hour) {
    return Instant.parse("2027-01-01T00:00:00Z").plus(Duration.ofHours(hour));
  }

  /** The history's outcomes, newest first. */
  static List<String> outcomes(Job job) {
    return job.history().stream().map(HistoryEntry::outcome).collect(Collectors.toList());
  }

  /** A job that has run hour 0, and that no replica has looked at for so many hours since. */
  final Job afterOutage(JobOptions options, int hours) {
    Job job = a.job("j", options);
    job.tryTick().get().finish();
    a.advance(Duration.ofHours(hours));
    return job;
  }

  @AfterEach
  void closeClients() {
    try {
      a.close();
    } finally {
      b.close();
    }
  }
}
