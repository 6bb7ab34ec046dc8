package ticklease;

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

  /** A sentence for a log. */
  @Override
  public String toString() {
    return message;
  }
}
