package bench;

import java.time.Duration;
import ticklease.Client;
import ticklease.JobOptions;
import ticklease.Ticklease;

/** The Java binding, with its default options. */
final class TickleaseContender implements Contender {
  private final Client client;

  TickleaseContender(String url) {
    client = Ticklease.connect(url, "java");
  }

  @Override
  public Step cycle(String key) {
    // `get` throws if the key is busy.
    return () -> client.tryAcquire(key).get().release();
  }

  /** A contender whose cycle waits for a permit. */
  Contender semaphore(int permits) {
    return key -> {
      var semaphore = client.semaphore(key, permits);
      return () -> semaphore.acquire().release();
    };
  }

  @Override
  public Step job(Duration period, Step work) {
    var job = client.job("job", JobOptions.every(period));
    return () -> job.tryRun(tick -> work.run());
  }
}
