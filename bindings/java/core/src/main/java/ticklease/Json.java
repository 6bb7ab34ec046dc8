package ticklease;

import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonParserException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A value in one of the library's reports. */
final class Json {
  private final Object value;

  private Json(Object value) {
    this.value = value;
  }

  static Json parse(String text) {
    try {
      return new Json(JsonParser.any().from(text));
    } catch (JsonParserException cause) {
      throw new TickleaseException(ErrorKind.INTERNAL, "a report is not JSON", cause);
    }
  }

  /** Maps, lists, strings, numbers, booleans and nulls. */
  Object value() {
    return value;
  }

  Json get(String field) {
    return new Json(((Map<?, ?>) value).get(field));
  }

  <T> Optional<T> optional(Function<Json, T> read) {
    return value == null ? Optional.empty() : Optional.of(read.apply(this));
  }

  <T> List<T> list(Function<Json, T> read) {
    return ((List<?>) value)
        .stream().map(Json::new).map(read).collect(Collectors.toUnmodifiableList());
  }

  String text() {
    return (String) value;
  }

  boolean flag() {
    return (Boolean) value;
  }

  int intValue() {
    return ((Number) value).intValue();
  }

  long longValue() {
    return ((Number) value).longValue();
  }

  double doubleValue() {
    return ((Number) value).doubleValue();
  }

  Duration seconds() {
    return Duration.ofNanos(Math.round(doubleValue() * 1e9));
  }

  Instant time() {
    return Instant.parse(text());
  }

  /** The constant of this name, or {@code other} for a name that a later library added. */
  <E extends Enum<E>> E constant(E other) {
    try {
      return Enum.valueOf(other.getDeclaringClass(), text().toUpperCase(Locale.ROOT));
    } catch (IllegalArgumentException unknown) {
      return other;
    }
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Json && Objects.equals(((Json) other).value, value);
  }

  @Override
  public int hashCode() {
    return Objects.hashCode(value);
  }

  @Override
  public String toString() {
    return String.valueOf(value);
  }
}
