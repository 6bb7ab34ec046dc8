package ticklease;

/**
 * Asks a target what it still needs. Probes run on threads of their own, and one that the sweep has
 * given up on is interrupted. Throwing counts as {@link Verdict#unknown}.
 */
@FunctionalInterface
public interface Probe {
  /** Asks one target. */
  Verdict probe(String target) throws Exception;
}
