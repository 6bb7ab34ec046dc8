package ticklease;

import java.time.Duration;

/** Why a job is paused, and for how long. It is immutable: each method returns a changed copy. */
public final class PauseOptions {
  private static final PauseOptions DEFAULTS = new PauseOptions(Settings.NONE);

  final Settings settings;

  private PauseOptions(Settings settings) {
    this.settings = settings;
  }

  /** A pause with no reason, until the job is resumed. */
  public static PauseOptions defaults() {
    return DEFAULTS;
  }

  /** Text of up to 1 KiB, which the job's status shows. */
  public PauseOptions reason(String reason) {
    return new PauseOptions(settings.with("reason", reason));
  }

  /** Ends the pause after this long. */
  public PauseOptions duration(Duration duration) {
    return new PauseOptions(settings.with("duration", duration));
  }

  @Override
  public String toString() {
    return "PauseOptions" + settings;
  }
}
