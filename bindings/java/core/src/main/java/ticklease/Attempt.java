package ticklease;

import java.util.NoSuchElementException;
import java.util.Optional;

/**
 * The answer to a try: a grant or a skip. Closing it closes the grant.
 *
 * @param <L> a {@link Lease} or a {@link Tick}
 */
public final class Attempt<L extends Lease> implements AutoCloseable {
  private final L lease;
  private final Skip skip;

  private Attempt(L lease, Skip skip) {
    this.lease = lease;
    this.skip = skip;
  }

  static <L extends Lease> Attempt<L> granted(L lease) {
    return new Attempt<>(lease, null);
  }

  static <L extends Lease> Attempt<L> skipped(Skip skip) {
    return new Attempt<>(null, skip);
  }

  /** Whether the try was granted. */
  public boolean isGranted() {
    return lease != null;
  }

  /** The grant. Throws {@link NoSuchElementException} if the try was skipped. */
  public L get() {
    if (lease == null) {
      throw new NoSuchElementException("not granted: " + skip);
    }
    return lease;
  }

  /** Why the try was skipped, if it was. */
  public Optional<Skip> skip() {
    return Optional.ofNullable(skip);
  }

  /** {@linkplain Lease#close Closes} the grant, if there is one. */
  @Override
  public void close() {
    if (lease != null) {
      lease.close();
    }
  }

  @Override
  public String toString() {
    return lease != null ? lease.toString() : skip.toString();
  }
}
