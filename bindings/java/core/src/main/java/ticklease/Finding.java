package ticklease;

import java.util.Optional;

/** The result of one check of {@link Client#doctor}. */
public final class Finding extends Report {
  Finding(Json json) {
    super(json);
  }

  /** The check's stable name. */
  public String check() {
    return json.get("check").text();
  }

  /** How much it matters. A severity with no constant is {@link Severity#WARNING}. */
  public Severity severity() {
    return json.get("severity").constant(Severity.WARNING);
  }

  /** The exact word for the severity, such as {@code warning}. Later releases may add words. */
  public String severityName() {
    return json.get("severity").text();
  }

  /** What was found. */
  public String message() {
    return json.get("message").text();
  }

  /** What to do about it. */
  public Optional<String> cure() {
    return json.get("cure").optional(Json::text);
  }
}
