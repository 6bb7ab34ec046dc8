package ticklease;

/**
 * Work under a lease. Its thread is interrupted when the lease is lost, and when the grace of a
 * stop is over. Throwing records a failure.
 *
 * @param <L> a {@link Tick}, or a leader's {@link Lease}
 * @param <E> the checked exception that it throws, if any
 */
@FunctionalInterface
public interface Work<L extends Lease, E extends Exception> {
  /** Does the work. */
  void run(L lease) throws E;
}
