package ticklease;

import java.util.NoSuchElementException;
import java.util.Optional;

/** A pin, or the reason why there is none. Closing it finishes the pin. */
public final class Admission implements AutoCloseable {
  /** Why a record was not admitted. */
  public enum Refusal {
    /** The target is marked down. */
    TARGET_DOWN,
    /** The id has a tombstone. */
    TOMBSTONED
  }

  private final Pin pin;
  private final Refusal refusal;

  Admission(Pin pin, Refusal refusal) {
    this.pin = pin;
    this.refusal = refusal;
  }

  /** Whether the record was pinned. */
  public boolean isAdmitted() {
    return pin != null;
  }

  /** The pin. Throws {@link NoSuchElementException} if the record was refused. */
  public Pin get() {
    if (pin == null) {
      throw new NoSuchElementException("not admitted: " + refusal);
    }
    return pin;
  }

  /** Why the record was refused, if it was. */
  public Optional<Refusal> refusal() {
    return Optional.ofNullable(refusal);
  }

  /** Finishes the pin, if there is one. */
  @Override
  public void close() {
    if (pin != null) {
      pin.close();
    }
  }

  @Override
  public String toString() {
    return pin != null ? "ADMITTED" : refusal.toString();
  }
}
