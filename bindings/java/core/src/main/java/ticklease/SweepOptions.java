package ticklease;

import java.time.Duration;
import java.util.Objects;

/** The options of a sweep. It is immutable: each method returns a changed copy. */
public final class SweepOptions {
  private static final SweepOptions DEFAULTS = new SweepOptions(Settings.NONE, null);

  final Settings settings;
  final Lease under;

  private SweepOptions(Settings settings, Lease under) {
    this.settings = settings;
    this.under = under;
  }

  /** The defaults. */
  public static SweepOptions defaults() {
    return DEFAULTS;
  }

  /** How many probes run at once. The default is 8. */
  public SweepOptions concurrency(int concurrency) {
    return new SweepOptions(settings.with("concurrency", concurrency), under);
  }

  /** When a probe is interrupted and counts as unknown. The default is 10 s. */
  public SweepOptions probeTimeout(Duration probeTimeout) {
    return new SweepOptions(settings.with("probe_timeout", probeTimeout), under);
  }

  /** When all probes are interrupted and no more start. The default is never. */
  public SweepOptions budget(Duration budget) {
    return new SweepOptions(settings.with("budget", budget), under);
  }

  /** Makes every write depend on a tick's or a leader's lease. */
  public SweepOptions under(Lease lease) {
    return new SweepOptions(settings, Objects.requireNonNull(lease, "lease"));
  }

  @Override
  public String toString() {
    return "SweepOptions" + settings;
  }
}
