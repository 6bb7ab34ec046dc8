package ticklease;

import java.time.Instant;

/** A live candidate of an election. */
public final class Member extends Report {
  Member(Json json) {
    super(json);
  }

  /** The name of its client. */
  public String owner() {
    return json.get("owner").text();
  }

  /** Its label, such as its address. */
  public String label() {
    return json.get("label").text();
  }

  /** When it joined. */
  public Instant since() {
    return json.get("since").time();
  }

  /** Whether it leads. */
  public boolean isLeader() {
    return json.get("is_leader").flag();
  }
}
