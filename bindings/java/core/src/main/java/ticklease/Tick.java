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
  private final String cause;

  Tick(long number, EndedBy endedBy) {
    super(number, endedBy, null);
    try (CallMemory memory = CallMemory.open()) {
      memory.expect(Abi.OK, Abi.leaseTick(number, memory.out(0), memory.out(1), memory.error()));
      at = Instant.EPOCH.plus(memory.longAt(0), ChronoUnit.MICROS);
      attempt = memory.intAt(1);
    }
    cause = Requests.leaseCause(handle).call();
  }

  /**
   * The tick's time in its schedule, the same for every attempt. For an extra run it is the time of
   * the request.
   */
  public Instant at() {
    return at;
  }

  /** Which attempt at the tick this is, from 1. */
  public int attempt() {
    return attempt;
  }

  /**
   * Why the tick runs: {@code schedule}, {@code catch_up}, {@code trigger} or {@code force}. Later
   * releases may add words.
   */
  public String cause() {
    return cause;
  }

  /**
   * Makes the run end as {@code handed_over} when the work returns, or at {@link #finish()}. That
   * is no success and uses no attempt: the next replica takes this tick at once, and goes on from
   * the checkpoint. Work that throws all the same has failed, unless it had been cancelled.
   */
  public void handOver() {
    whileHeld(Requests.leaseHandOver(handle));
  }

  /** Records a success, frees the key, and says whether the lease was still held. */
  public boolean finish() {
    return finishWith(null);
  }

  /** Records a failure, frees the key, and says whether the lease was still held. */
  public boolean finish(Throwable failure) {
    return finishWith(FailureText.of(Objects.requireNonNull(failure, "failure")));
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
