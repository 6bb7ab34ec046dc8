package ticklease;

import java.util.Optional;

/** How {@link Job#tryRun(Work)} went: the work succeeded here, or the tick was skipped. */
public final class Ran {
  private final Skip skip;

  Ran(Skip skip) {
    this.skip = skip;
  }

  /** Whether the work was not called. */
  public boolean isSkipped() {
    return skip != null;
  }

  /** Why the work was not called, if it was not. */
  public Optional<Skip> skip() {
    return Optional.ofNullable(skip);
  }

  @Override
  public String toString() {
    return skip == null ? "succeeded" : skip.toString();
  }
}
