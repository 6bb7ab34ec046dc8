package ticklease;

import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;

/** What a {@link Probe} learned of its target. */
public final class Verdict {
  private static final Verdict GONE = new Verdict(Abi.VERDICT_GONE, List.of());
  private static final Verdict UNREACHABLE = new Verdict(Abi.VERDICT_UNREACHABLE, List.of());
  private static final Verdict UNKNOWN = new Verdict(Abi.VERDICT_UNKNOWN, List.of());

  private final int code;
  private final List<byte[]> ids;

  private Verdict(int code, List<byte[]> ids) {
    this.code = code;
    this.ids = ids;
  }

  /** The target answered, and still needs these ids. Its other records are deleted. */
  public static Verdict alive(Collection<byte[]> ids) {
    return new Verdict(
        Abi.VERDICT_ALIVE, ids.stream().map(byte[]::clone).collect(Collectors.toList()));
  }

  /** The target no longer exists. All its records are deleted. */
  public static Verdict gone() {
    return GONE;
  }

  /** The target is down. Its ordinary records go, and its tombstones stay for the retention. */
  public static Verdict unreachable() {
    return UNREACHABLE;
  }

  /** Nothing was learned. */
  public static Verdict unknown() {
    return UNKNOWN;
  }

  void answer(Handle probe) {
    Requests.probeAnswer(probe, code, ids).call();
  }
}
