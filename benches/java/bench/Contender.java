package bench;

import java.time.Duration;

/** A client of one library. */
interface Contender {
  Duration TTL = Duration.ofSeconds(30);

  /** What a caller does, again and again. */
  interface Step {
    void run() throws Exception;
  }

  /** Gives a step that takes the key and frees it. */
  Step cycle(String key) throws Exception;

  /** Gives what a replica's timer calls. */
  default Step job(Duration period, Step work) {
    throw new UnsupportedOperationException("this contender runs no jobs");
  }

  static Contender connect(String name, String url) throws Exception {
    return switch (name) {
      case "ticklease" -> new TickleaseContender(url);
      case "redisson" -> new RedissonContender(url);
      case "ticklease-semaphore" -> new TickleaseContender(url).semaphore(3);
      case "ticklease-fair-lock" -> new TickleaseContender(url).semaphore(1);
      case "redisson-semaphore" -> new RedissonContender(url).semaphore(3);
      case "redisson-fair-lock" -> new RedissonContender(url).fairLock();
      case "shedlock-jdbc" -> ShedLockContender.jdbc(url, 0);
      case "shedlock-jdbc-lingering" -> ShedLockContender.jdbc(url, 90);
      case "shedlock-mongo" -> ShedLockContender.mongo(url);
      case "bare" -> new BareContender(url);
      default -> throw new IllegalArgumentException("no contender is called " + name);
    };
  }

  static IllegalStateException busy(String key) {
    return new IllegalStateException(key + " is busy");
  }
}
