package ticklease;

import java.time.Instant;
import java.util.Optional;

/** A target of a {@link Ledger}. */
public final class LedgerTarget extends Report {
  LedgerTarget(Json json) {
    super(json);
  }

  /** The target's name. */
  public String name() {
    return json.get("name").text();
  }

  /** A number that changes when the target resumes, and is never used again. */
  public long epoch() {
    return json.get("epoch").number().longValue();
  }

  /** When the target was first seen down. */
  public Optional<Instant> downSince() {
    return json.get("down_since").optional(Json::time);
  }
}
