package ticklease.tests;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import ticklease.Client;
import ticklease.JobOptions;
import ticklease.Scheduler;
import ticklease.Tick;

/** Java's part in tests/bindings/limited.rs, which says what the work does. */
final class LimitedReplica {
  private static final Path HOLD = Path.of("hold");

  private LimitedReplica() {}

  static void run(Client client) {
    JobOptions options =
        JobOptions.every(Duration.ofDays(3000))
            .limit(client.semaphore("slots", 3))
            .runOnStart(true)
            .attempts(2)
            .ttl(Duration.ofSeconds(15));
    Scheduler scheduler = client.scheduler(8);
    for (int n = 0; n < 200; n++) {
      scheduler.add(client.job("job-" + n, options), LimitedReplica::work);
    }
    scheduler.waitStopped();
  }

  private static void work(Tick tick) throws IOException, InterruptedException {
    note("start", tick);
    Thread.sleep(10);
    if (Files.exists(HOLD)) {
      note("held", tick);
      while (Files.exists(HOLD)) {
        Thread.sleep(10);
      }
    }
    note("end", tick);
  }

  private static void note(String event, Tick tick) throws IOException {
    try (FileOutputStream runs = new FileOutputStream("runs", true)) {
      runs.write((event + " java " + tick.key() + "\n").getBytes(UTF_8));
    }
  }
}
