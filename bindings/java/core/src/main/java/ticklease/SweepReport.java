package ticklease;

import java.util.Optional;

/** What a sweep did about one target. */
public final class SweepReport extends Report {
  SweepReport(Json json) {
    super(json);
  }

  /** The target's name. */
  public String target() {
    return json.get("target").text();
  }

  /** What was done. */
  public SweepOutcome outcome() {
    return json.get("outcome").constant(SweepOutcome.UNKNOWN);
  }

  /** How many records were deleted. */
  public long deleted() {
    return json.get("deleted").number().longValue();
  }

  /** The failure of the probe or of the store. */
  public Optional<String> error() {
    return json.get("error").optional(Json::text);
  }
}
