package ticklease;

/** How much a {@link Finding} matters. */
public enum Severity {
  /** Nothing is wrong. */
  OK,
  /** A guarantee is weaker than it could be. */
  WARNING,
  /** The store cannot be relied on as it is. */
  ERROR
}
