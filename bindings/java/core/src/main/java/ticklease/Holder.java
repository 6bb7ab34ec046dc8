package ticklease;

import java.time.Instant;

/** The lease on one key, as the store has it. */
public final class Holder extends Report {
  Holder(Json json) {
    super(json);
  }

  /** The key. */
  public String key() {
    return json.get("key").text();
  }

  /** The lease's id, which is the same on all its keys. */
  public String leaseId() {
    return json.get("lease_id").text();
  }

  /** The name of the client that holds it. */
  public String owner() {
    return json.get("owner").text();
  }

  /** What the lease is for. It may be empty. */
  public String label() {
    return json.get("label").text();
  }

  /** The lease's fence. */
  public long fence() {
    return json.get("fence").number().longValue();
  }

  /** When it was granted. */
  public Instant since() {
    return json.get("since").time();
  }

  /** When it expires, unless it is renewed. */
  public Instant until() {
    return json.get("until").time();
  }

  /** Whether it was revoked through this key. */
  public boolean isRevoked() {
    return json.get("revoked").flag();
  }
}
