package ticklease;

/** A value that reads its fields from JSON. Unlike a record, it can gain fields compatibly. */
abstract class Report {
  private final Json json;

  Report(Json json) {
    this.json = json;
  }

  final Json field(String name) {
    return json.get(name);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Report report
        && report.getClass() == getClass()
        && report.json.equals(json);
  }

  @Override
  public int hashCode() {
    return json.hashCode();
  }

  @Override
  public String toString() {
    return getClass().getSimpleName() + json;
  }
}
