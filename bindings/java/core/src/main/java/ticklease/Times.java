package ticklease;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;

/** Instants as the library takes them: microseconds since the epoch. */
final class Times {
  /** No time is given. Most calls then take the present. */
  static final long NONE = 0;

  private Times() {}

  static long micros(Instant at) {
    long micros =
        TimeUnit.MICROSECONDS.convert(Duration.ofSeconds(at.getEpochSecond(), at.getNano()));
    // The next microsecond names the same tick as the epoch, and does not mean "now".
    return micros == NONE ? 1 : micros;
  }
}
