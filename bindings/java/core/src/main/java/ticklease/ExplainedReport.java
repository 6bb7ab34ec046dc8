package ticklease;

import com.fasterxml.jackson.annotation.JsonValue;

/** A report that comes with a sentence. It is parsed only when it is read, which most are not. */
abstract class ExplainedReport {
  private final String message;
  private final String details;

  ExplainedReport(String message, String details) {
    this.message = message;
    this.details = details;
  }

  final Json field(String name) {
    return Json.parse(details).get(name);
  }

  @JsonValue
  final Object jsonValue() {
    return Json.parse(details).value();
  }

  /** A sentence for a log. */
  @Override
  public String toString() {
    return message;
  }
}
