package ticklease;

import java.time.Instant;

/** A record of a {@link Ledger}. */
public final class LedgerRecord extends Report {
  LedgerRecord(Json json) {
    super(json);
  }

  /** Whether it bars its id from being admitted. */
  public boolean isTombstone() {
    return json.get("tombstone").flag();
  }

  /** When it was last written. */
  public Instant written() {
    return json.get("written").time();
  }

  /** How many pins it has. */
  public int pins() {
    return json.get("pins").number().intValue();
  }
}
