package ticklease;

import java.time.Duration;

/** The options of a {@link Ledger}. It is immutable: each method returns a changed copy. */
public final class LedgerOptions {
  private static final LedgerOptions DEFAULTS = new LedgerOptions(Settings.NONE);

  final Settings settings;

  private LedgerOptions(Settings settings) {
    this.settings = settings;
  }

  /** The defaults. */
  public static LedgerOptions defaults() {
    return DEFAULTS;
  }

  /** How long a down target's tombstones are kept. The default is 24 h. */
  public LedgerOptions retention(Duration retention) {
    return new LedgerOptions(settings.with("retention", retention));
  }

  /** How long this process's pins outlive it. The default is 30 s. */
  public LedgerOptions ttl(Duration ttl) {
    return new LedgerOptions(settings.with("ttl", ttl));
  }

  @Override
  public String toString() {
    return "LedgerOptions" + settings;
  }
}
