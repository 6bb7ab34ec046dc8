package ticklease;

import java.time.Duration;

/** The options of a {@link Lease}. It is immutable: each method returns a changed copy. */
public final class LeaseOptions {
  private static final LeaseOptions DEFAULTS = new LeaseOptions(Settings.NONE);

  final Settings settings;

  private LeaseOptions(Settings settings) {
    this.settings = settings;
  }

  /** The defaults. */
  public static LeaseOptions defaults() {
    return DEFAULTS;
  }

  /** How long the keys stay held after the holder was last heard from. The default is 30 s. */
  public LeaseOptions ttl(Duration ttl) {
    return new LeaseOptions(settings.with("ttl", ttl));
  }

  /** What the lease is for, shown in listings and skips. */
  public LeaseOptions label(String label) {
    return new LeaseOptions(settings.with("label", label));
  }

  /** With false, you call {@link Lease#renew()}. The default is true. */
  public LeaseOptions autoRenew(boolean autoRenew) {
    return new LeaseOptions(settings.with("auto_renew", autoRenew));
  }

  /** Ends the lease this long after it was asked for, so that hung work cannot keep it. */
  public LeaseOptions maxHold(Duration maxHold) {
    return new LeaseOptions(settings.with("max_hold", maxHold));
  }

  @Override
  public String toString() {
    return "LeaseOptions" + settings;
  }
}
