package ticklease;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/**
 * How {@link Job#tryRun(Work)} or {@link Job#runOwed(Work)} went: the work returned, or was not
 * called.
 */
public final class Ran {
  private final Skip skip;
  private final long runs;

  Ran(Skip skip, long runs) {
    this.skip = skip;
    this.runs = runs;
  }

  /** How often the work was called, including a run that handed over. It is 0 after a skip. */
  public long runs() {
    return runs;
  }

  /** Whether the work was not called. */
  public boolean isSkipped() {
    return skip != null;
  }

  /** Why the work was not called, if it was not. */
  public Optional<Skip> skip() {
    return Optional.ofNullable(skip);
  }

  @JsonValue
  Object jsonValue() {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("runs", runs);
    fields.put("skipped", isSkipped());
    fields.put("skip", skip);
    return fields;
  }

  @Override
  public String toString() {
    if (skip != null) {
      return skip.toString();
    }
    return runs == 1 ? "succeeded" : "succeeded " + runs + " times";
  }
}
