package ticklease;

import java.time.Instant;
import java.util.Objects;

/**
 * What {@link Client#trigger(String, TriggerOptions)} asks for. It is immutable: each method
 * returns a changed copy.
 */
public final class TriggerOptions {
  private static final TriggerOptions DEFAULTS = new TriggerOptions(Settings.NONE, null, null);

  private final Settings settings;
  private final Instant at;
  private final Instant until;

  private TriggerOptions(Settings settings, Instant at, Instant until) {
    this.settings = settings;
    this.at = at;
    this.until = until;
  }

  /** One extra run, whose tick is the time of the request. */
  public static TriggerOptions defaults() {
    return DEFAULTS;
  }

  /** Asks for the schedule's tick at or before this time, which must not be in the future. */
  public TriggerOptions at(Instant at) {
    return new TriggerOptions(settings, Objects.requireNonNull(at, "at"), until);
  }

  /** With {@link #at}, asks for each tick up to this time, at most 1,000. */
  public TriggerOptions until(Instant until) {
    return new TriggerOptions(settings, at, Objects.requireNonNull(until, "until"));
  }

  /**
   * Also runs the ticks that the history does not show as failed or missed, <b>even those that
   * succeeded</b>.
   */
  public TriggerOptions again(boolean again) {
    return new TriggerOptions(settings.with("again", again), at, until);
  }

  /** Only says what would be requested. */
  public TriggerOptions dryRun(boolean dryRun) {
    return new TriggerOptions(settings.with("dry_run", dryRun), at, until);
  }

  /** Names the request, so that repeating the call adds nothing. The default is a random id. */
  public TriggerOptions id(String id) {
    return new TriggerOptions(settings.with("id", id), at, until);
  }

  Request<Json> request(Handle client, String name) {
    long first = at == null ? Times.NONE : Times.micros(at);
    long last = until == null ? Times.NONE : Times.micros(until);
    return Requests.trigger(client, name, first, last, settings.handle());
  }

  @Override
  public String toString() {
    Settings shown = at == null ? settings : settings.with("at", at);
    return "TriggerOptions" + (until == null ? shown : shown.with("until", until));
  }
}
