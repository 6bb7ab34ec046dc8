package bench;

import com.mongodb.client.MongoClients;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.provider.jdbc.JdbcLockProvider;
import net.javacrumbs.shedlock.provider.mongo.MongoLockProvider;

/** A ShedLock provider. A job's {@code lockAtLeastFor} is {@code lingerPercent} of its period. */
record ShedLockContender(LockProvider provider, int lingerPercent) implements Contender {
  private static final String TABLE =
      "shedlock (name varchar(64) primary key, lock_until timestamp(3) not null,"
          + " locked_at timestamp(3) not null, locked_by varchar(255) not null)";

  static Contender jdbc(String url, int lingerPercent) throws SQLException {
    return new ShedLockContender(new JdbcLockProvider(Jdbc.pool(url, TABLE)), lingerPercent);
  }

  static Contender mongo(String url) {
    var database = MongoClients.create(url).getDatabase("bench");
    return new ShedLockContender(new MongoLockProvider(database), 0);
  }

  @Override
  public Step cycle(String key) {
    return () -> lock(key, Duration.ZERO).orElseThrow(() -> Contender.busy(key)).unlock();
  }

  @Override
  public Step job(Duration period, Step work) {
    return () -> {
      var lock = lock("job-" + lingerPercent, period.multipliedBy(lingerPercent).dividedBy(100));
      if (lock.isPresent()) {
        work.run();
        lock.get().unlock();
      }
    };
  }

  private Optional<SimpleLock> lock(String name, Duration atLeast) {
    return provider.lock(new LockConfiguration(ClockProvider.now(), name, TTL, atLeast));
  }
}
