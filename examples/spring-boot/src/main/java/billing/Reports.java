package billing;

import java.sql.Timestamp;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;
import ticklease.Tick;
import ticklease.spring.OncePerTick;

/** A job with no options: each tick runs at most once. */
@Component
class Reports {
  private final JdbcTemplate database;

  Reports(JdbcTemplate database) {
    this.database = database;
  }

  @Scheduled(fixedRateString = "${billing.report-every:1m}")
  @OncePerTick
  @Transactional
  void write(Tick tick) {
    database.update("delete from reports where tick < now() - interval '30 days'");
    database.update(
        "insert into reports select ?, count(*) from charges", Timestamp.from(tick.at()));
  }
}
