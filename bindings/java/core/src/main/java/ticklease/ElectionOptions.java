package ticklease;

import java.time.Duration;

/** The options of an {@link Election}. It is immutable: each method returns a changed copy. */
public final class ElectionOptions {
  private static final ElectionOptions DEFAULTS = new ElectionOptions(Settings.NONE);

  final Settings settings;

  private ElectionOptions(Settings settings) {
    this.settings = settings;
  }

  /** The defaults. */
  public static ElectionOptions defaults() {
    return DEFAULTS;
  }

  /** How long a dead leader stays leader. The default is 30 s. */
  public ElectionOptions ttl(Duration ttl) {
    return new ElectionOptions(settings.with("ttl", ttl));
  }

  /** What the list of members shows of this candidate, such as its address. */
  public ElectionOptions label(String label) {
    return new ElectionOptions(settings.with("label", label));
  }

  /** How long a stop lets the leader's work go on. The default is 10 s. */
  public ElectionOptions grace(Duration grace) {
    return new ElectionOptions(settings.with("grace", grace));
  }

  @Override
  public String toString() {
    return "ElectionOptions" + settings;
  }
}
