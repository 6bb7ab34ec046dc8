package ticklease;

import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** The values behind an options object. They are sent to the library once, on first use. */
final class Settings {
  static final Settings NONE = new Settings(Map.of());

  /** Renews a lease for the TTL that it has. */
  static final double OWN_TTL = 0;

  private final Map<String, Object> values;
  private volatile Handle handle;

  private Settings(Map<String, Object> values) {
    this.values = values;
  }

  static double seconds(Duration duration) {
    return duration.getSeconds() + duration.getNano() / 1e9;
  }

  /** A TTL for a renewal, which is never taken for {@link #OWN_TTL}. */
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
      values.forEach((name, value) -> set(made, name, value).call());
      handle = made;
    }
    return handle;
  }

  private static Request<Void> set(Handle options, String name, Object value) {
    if (value instanceof String) {
      return Requests.optionsSetText(options, name, (String) value);
    }
    if (value instanceof Boolean) {
      return Requests.optionsSetFlag(options, name, (Boolean) value);
    }
    double number = value instanceof Duration ? seconds((Duration) value) : (Integer) value;
    return Requests.optionsSetNumber(options, name, number);
  }

  @Override
  public String toString() {
    Map<String, Object> shown = new TreeMap<>(values);
    shown.replaceAll((name, value) -> name.equals("password") ? "***" : Texts.brief(value));
    return shown.toString();
  }
}
