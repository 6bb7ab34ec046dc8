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

  /** What was done. An outcome with no constant is {@link SweepOutcome#UNKNOWN}. */
  public SweepOutcome outcome() {
    return json.get("outcome").constant(SweepOutcome.UNKNOWN);
  }

  /** The exact word for the outcome, such as {@code alive}. Later releases may add words. */
  public String outcomeName() {
    return json.get("outcome").text();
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
