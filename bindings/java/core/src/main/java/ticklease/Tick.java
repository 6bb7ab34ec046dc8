package ticklease;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Objects;

/**
 * One instant of a job's schedule, granted to this replica. It is a lease on the job's name.
 *
 * <p>If you took it by hand, end it with {@link #finish()} or {@link #finish(Throwable)}. Since
 * try-with-resources cannot see an exception, a tick that is only closed is recorded as abandoned.
 */
public final class Tick extends Lease {
  private final Instant at;
  private final int attempt;

  Tick(long number, EndedBy endedBy) {
    super(number, endedBy, null);
    try (CallMemory memory = CallMemory.open()) {
      memory.expect(Abi.OK, Abi.leaseTick(number, memory.out(0), memory.out(1), memory.error()));
      at = Instant.EPOCH.plus(memory.longAt(0), ChronoUnit.MICROS);
      attempt = memory.intAt(1);
    }
  }

  /** The tick's time in its schedule. It is the same for every attempt. */
  public Instant at() {
    return at;
  }

  /** Which attempt at the tick this is, from 1. */
  public int attempt() {
    return attempt;
  }

  /** Records a success, frees the key, and says whether the lease was still held. */
  public boolean finish() {
    return finishWith(null);
  }

  /** Records a failure, frees the key, and says whether the lease was still held. */
  public boolean finish(Throwable failure) {
    return finishWith(failure.toString());
  }

  /** Records a failure with this text, frees the key, and says whether the lease was still held. */
  public boolean finish(String failure) {
    return finishWith(Objects.requireNonNull(failure, "failure"));
  }

  /** Records that the result is unknown, frees the key, and says whether the lease was held. */
  public boolean abandon() {
    return endWithoutResult();
  }

  @Override
  public String toString() {
    return "Tick{job=" + key() + ", at=" + at + ", attempt=" + attempt + ", fence=" + fence() + "}";
  }
}
