package ticklease;

import com.fasterxml.jackson.annotation.JsonValue;

/** A value that reads its fields from JSON. Unlike a record, it can gain fields compatibly. */
abstract class Report {
  private final Json json;

  Report(Json json) {
    this.json = json;
  }

  final Json field(String name) {
    return json.get(name);
  }

  /**
   * What Jackson writes. The JVM ignores an annotation whose class is missing, and so does javac as
   * long as the annotation is given no argument.
   */
  @JsonValue
  final Object jsonValue() {
    return json.value();
  }

  @Override
  public boolean equals(Object other) {
    return other != null && other.getClass() == getClass() && ((Report) other).json.equals(json);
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
