package billing;

import java.nio.ByteBuffer;
import java.sql.Timestamp;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import ticklease.Tick;
import ticklease.spring.OncePerTick;

/** A job that misses no night, and that another replica can finish. */
@Component
class Billing {
  private static final int PAGES = 5;

  private final JdbcTemplate database;

  Billing(JdbcTemplate database) {
    this.database = database;
  }

  @Scheduled(cron = "${billing.cron:0 0 3 * * *}", zone = "Europe/Paris")
  @OncePerTick(
      name = "billing",
      catchUp = "7d",
      attempts = 5,
      retryDelay = "${billing.retry-delay:5m}",
      grace = "${billing.grace:20s}",
      ttl = "${billing.ttl:30s}",
      checkpointPerTick = true,
      history = 1000)
  void bill(Tick tick) {
    int first = tick.checkpoint().map(saved -> ByteBuffer.wrap(saved).getInt()).orElse(0);
    for (int page = first; page < PAGES; page++) {
      if (tick.isStopping()) {
        tick.handOver();
        return;
      }
      // A replica that dies between these two leaves the page to be done again.
      database.update(
          "insert into charges values (?, ?) on conflict do nothing",
          Timestamp.from(tick.at()),
          page);
      tick.saveCheckpoint(ByteBuffer.allocate(4).putInt(page + 1).array());
    }
  }
}
