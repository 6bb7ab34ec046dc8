package bench;

import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Redisson's lock with a fixed lease time, which spares it the work of its watchdog. */
final class RedissonContender implements Contender {
  private final RedissonClient client;

  RedissonContender(String url) {
    var config = new Config();
    // Each waiter for a fair lock subscribes to a channel of its own. The default pool holds 250:
    // a further waiter fails, and its entry in the queue holds up all the others.
    config.useSingleServer().setAddress(url).setSubscriptionsPerConnection(20);
    client = Redisson.create(config);
  }

  @Override
  public Step cycle(String key) {
    var lock = client.getLock("redisson:" + key);
    return () -> {
      if (!lock.tryLock(0, TTL.toSeconds(), TimeUnit.SECONDS)) {
        throw Contender.busy(key);
      }
      lock.unlock();
    };
  }

  /** A contender whose cycle waits for a permit that expires. */
  Contender semaphore(int permits) {
    return key -> {
      var semaphore = client.getPermitExpirableSemaphore("redisson:" + key);
      semaphore.trySetPermits(permits);
      return () -> semaphore.release(semaphore.acquire(TTL.toSeconds(), TimeUnit.SECONDS));
    };
  }

  /** A contender whose cycle waits for a fair lock. */
  Contender fairLock() {
    return key -> {
      var lock = client.getFairLock("redisson:" + key);
      return () -> {
        lock.lock(TTL.toSeconds(), TimeUnit.SECONDS);
        lock.unlock();
      };
    };
  }
}
