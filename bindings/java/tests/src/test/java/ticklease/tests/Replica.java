package ticklease.tests;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import ticklease.Client;
import ticklease.JobOptions;
import ticklease.Tick;
import ticklease.Ticklease;

/** One replica of the job that replicas in every language share. */
public final class Replica {
  private Replica() {}

  public static void main(String[] args) {
    Client client =
        Ticklease.connect(System.getenv("TICKLEASE_URL"), System.getenv("TICKLEASE_NAMESPACE"));
    Runtime.getRuntime().addShutdownHook(new Thread(client::close));
    if (args.length > 0 && args[0].equals("limited")) {
      LimitedReplica.run(client);
      return;
    }
    JobOptions options = JobOptions.every(Duration.ofSeconds(1)).ttl(Duration.ofSeconds(3));
    client.job("shared", options).run(Replica::count);
  }

  private static void count(Tick tick) throws IOException {
    long counter =
        tick.checkpoint().map(saved -> Long.parseLong(new String(saved, UTF_8))).orElse(0L) + 1;
    tick.saveCheckpoint(Long.toString(counter).getBytes(UTF_8));
    // Unlike a channel, a stream is not closed by an interruption.
    try (FileOutputStream ticks = new FileOutputStream("ticks", true)) {
      ticks.write(("java " + tick.at().getEpochSecond() + " " + counter + "\n").getBytes(UTF_8));
    }
    if (Files.exists(Path.of("hang-java"))) {
      new FileOutputStream("hanging-java").close();
      new Semaphore(0).acquireUninterruptibly();
    }
  }
}
