package ticklease;

import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** The values behind an options object. They are sent to the library once, on first use. */
final class Settings {
  static final Settings NONE = new Settings(Map.of());

  private final Map<String, Object> values;
  private volatile Handle handle;

  private Settings(Map<String, Object> values) {
    this.values = values;
  }

  static double seconds(Duration duration) {
    return duration.getSeconds() + duration.getNano() / 1e9;
  }

  /** A TTL for a renewal, where an exact 0 would mean that none was given. */
  static double ttl(Duration ttl) {
    return ttl.isZero() ? Double.MIN_NORMAL : seconds(ttl);
  }

  Settings with(String name, Object value) {
    Map<String, Object> more = new TreeMap<>(values);
    more.put(name, Objects.requireNonNull(value, name));
    return new Settings(more);
  }

  /** Null if nothing is set. */
  Handle handle() {
    if (handle == null && !values.isEmpty()) {
      Handle made = new Handle(Abi.optionsNew());
      values.forEach((name, value) -> Call.run(call -> set(call, call.of(made), name, value)));
      handle = made;
    }
    return handle;
  }

  private static int set(Call call, long options, String name, Object value) {
    long key = call.text(name);
    if (value instanceof String text) {
      return Abi.optionsSetText(options, key, call.text(text), call.error());
    }
    if (value instanceof Boolean flag) {
      return Abi.optionsSetFlag(options, key, (byte) (flag ? 1 : 0), call.error());
    }
    double number = value instanceof Duration duration ? seconds(duration) : (Integer) value;
    return Abi.optionsSetNumber(options, key, number, call.error());
  }

  @Override
  public String toString() {
    Map<String, Object> shown = new TreeMap<>(values);
    shown.replaceAll((name, value) -> Texts.brief(value));
    return shown.toString();
  }
}
