package ticklease;

/** The caller's objects as text, for messages. */
final class Texts {
  private static final int LONGEST = 200;

  private Texts() {}

  /** The start of a value that has not been checked, and so may have any length. */
  static String brief(Object value) {
    String text = value.toString();
    return text.codePointCount(0, text.length()) <= LONGEST
        ? text
        : text.substring(0, text.offsetByCodePoints(0, LONGEST)) + "...";
  }

  /** Never null, as that would record a success, and never an exception of its own. */
  static String ofFailure(Throwable failure) {
    try {
      String text = failure.toString();
      return text != null ? text : failure.getClass().getName();
    } catch (Throwable broken) {
      return failure.getClass().getName();
    }
  }
}
