package ticklease;

import java.time.Instant;
import java.util.Optional;

/** One attempt at a tick. */
public final class Run extends Report {
  Run(Json json) {
    super(json);
  }

  /** The tick's time in its schedule. */
  public Instant tick() {
    return json.get("tick").time();
  }

  /** Which attempt it was, from 1. */
  public int attempt() {
    return json.get("attempt").number().intValue();
  }

  /** Whether it came from {@link Job#forceTick}. */
  public boolean isForced() {
    return json.get("forced").flag();
  }

  /** The name of the client that ran it. */
  public String owner() {
    return json.get("owner").text();
  }

  /** When it started. */
  public Instant started() {
    return json.get("started").time();
  }

  /** When it ended. Empty while it runs, and if its holder was lost. */
  public Optional<Instant> ended() {
    return json.get("ended").optional(Json::time);
  }

  /** How it ended. An outcome with no constant is {@link Outcome#UNKNOWN}. */
  public Outcome outcome() {
    return json.get("outcome").constant(Outcome.UNKNOWN);
  }

  /** The exact word for the outcome, such as {@code success}. Later releases may add words. */
  public String outcomeName() {
    return json.get("outcome_name").text();
  }

  /** Up to 2 KiB of the failure's text. */
  public Optional<String> error() {
    return json.get("error").optional(Json::text);
  }
}
