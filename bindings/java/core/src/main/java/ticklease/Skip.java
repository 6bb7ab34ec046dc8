package ticklease;

import java.time.Instant;
import java.util.Optional;

/** Why a try was not granted. It is never an error. */
public final class Skip {
  private final String message;

  /** Parsed only when it is read, which most skips are not. */
  private final String details;

  Skip(String message, String details) {
    this.message = message;
    this.details = details;
  }

  /** The first reason that applies. One with no constant is {@link SkipReason#BUSY}. */
  public SkipReason reason() {
    return field("reason").constant(SkipReason.BUSY);
  }

  /** The exact word for the reason, such as {@code already_ran}. Later releases may add words. */
  public String reasonName() {
    return field("reason").text();
  }

  /** Who holds the key. */
  public Optional<Holder> holder() {
    return field("holder").optional(Holder::new);
  }

  /** The job's next tick. */
  public Optional<Instant> nextAt() {
    return field("next_at").optional(Json::time);
  }

  /** The store's time at the try. */
  public Instant storeTime() {
    return field("store_time").time();
  }

  private Json field(String name) {
    return Json.parse(details).get(name);
  }

  /** A sentence for a log. */
  @Override
  public String toString() {
    return message;
  }
}
