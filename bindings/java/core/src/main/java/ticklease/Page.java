package ticklease;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * A part of a listing.
 *
 * @param <T> what is listed
 */
public final class Page<T> {
  static final long ALL = 0;

  private final Json json;
  private final List<T> items;
  private final Optional<String> next;

  Page(Json json, Function<Json, T> read) {
    this.json = json;
    items = json.get("items").list(read);
    next = json.get("next").optional(Json::text);
  }

  static long limit(int limit) {
    if (limit < 1) {
      throw new TickleaseException(
          ErrorKind.INVALID_ARGUMENT, "limit is " + limit + "; it must be 1 or more");
    }
    return limit;
  }

  /** The items. */
  public List<T> items() {
    return items;
  }

  /** What to pass as {@code after} for the next page. Empty at the end. */
  public Optional<String> next() {
    return next;
  }

  @JsonValue
  Object jsonValue() {
    return json.value();
  }

  @Override
  public String toString() {
    return "Page{items=" + items + ", next=" + next.orElse(null) + "}";
  }
}
