package ticklease;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** What the library is told of anything that a driver or a pool threw. */
final class SqlFailure {
  /** Outermost first. A pool wraps the driver's exception in one of its own. */
  private final List<Throwable> chain = new ArrayList<>();

  SqlFailure(Throwable failure) {
    chain.add(failure);
    chain.addAll(FailureText.causesOf(failure));
  }

  /** The innermost code, which is nearest to the server, or null if there is none. */
  String sqlState() {
    String found = null;
    for (Throwable link : chain) {
      String state = link instanceof SQLException ? ((SQLException) link).getSQLState() : null;
      if (state != null && state.matches("[0-9A-Z]{5}")) {
        found = state;
      }
    }
    return found;
  }

  /** The words of the failure and of its causes, without repeats. */
  String message() {
    StringBuilder text = new StringBuilder();
    for (Throwable link : chain) {
      String own = link instanceof SQLException ? link.getMessage() : null;
      // A driver's URL may hold the password, and that may hold spaces.
      String words = (own != null ? own : Texts.ofFailure(link)).replaceAll("jdbc:.*", "jdbc:...");
      if (text.indexOf(words) < 0) {
        text.append(text.length() == 0 ? "" : ": ").append(words);
      }
    }
    return text.toString();
  }
}
