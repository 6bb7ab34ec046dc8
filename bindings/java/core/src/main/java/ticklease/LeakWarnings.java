package ticklease;

import java.util.ArrayList;
import java.util.List;

/** Counts the leases and pins that were collected while held, as thousands can be at once. */
final class LeakWarnings {
  private static final int KEYS_NAMED = 10;

  private final List<String> keys = new ArrayList<>();
  private long leases;
  private long pins;

  synchronized void addLease(String key) {
    if (keys.size() < KEYS_NAMED) {
      keys.add('"' + key + '"');
    }
    leases++;
  }

  synchronized void addPin() {
    pins++;
  }

  /** The warnings for all that were added since the last call. */
  synchronized List<String> takeWarnings() {
    List<String> warnings = new ArrayList<>();
    String named = String.join(", ", keys) + (leases > keys.size() ? " and others" : "");
    if (leases == 1) {
      warnings.add(
          "the lease on " + named + " was collected while held, and is left to expire; close it");
    } else if (leases > 1) {
      warnings.add(
          leases
              + " leases were collected while held, and are left to expire; close them. They are on "
              + named);
    }
    if (pins == 1) {
      warnings.add("a pin was collected while held, and stays; close it");
    } else if (pins > 1) {
      warnings.add(pins + " pins were collected while held, and stay; close them");
    }
    keys.clear();
    leases = 0;
    pins = 0;
    return warnings;
  }
}
