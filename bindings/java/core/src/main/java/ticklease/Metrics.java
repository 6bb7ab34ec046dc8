package ticklease;

/** A client's counts since it connected. */
public final class Metrics extends Report {
  Metrics(Json json) {
    super(json);
  }

  /** The leases granted. */
  public long leaseGrants() {
    return json.get("lease_grants").number().longValue();
  }

  /** The ticks granted. */
  public long tickGrants() {
    return json.get("tick_grants").number().longValue();
  }

  /** The tries skipped because the job was paused. */
  public long skipsPaused() {
    return json.get("skips_paused").number().longValue();
  }

  /** The tries skipped because a key was held. */
  public long skipsBusy() {
    return json.get("skips_busy").number().longValue();
  }

  /** The tries skipped because the tick had been claimed. */
  public long skipsAlreadyRan() {
    return json.get("skips_already_ran").number().longValue();
  }

  /** The tries skipped because no tick was claimable. */
  public long skipsNotDue() {
    return json.get("skips_not_due").number().longValue();
  }

  /** The ticks that did not succeed. */
  public long failures() {
    return json.get("failures").number().longValue();
  }

  /** The leases lost before their release. */
  public long losses() {
    return json.get("losses").number().longValue();
  }

  /** The leases renewed. */
  public long renewals() {
    return json.get("renewals").number().longValue();
  }

  /** The failed store calls, each retry included. */
  public long storeErrors() {
    return json.get("store_errors").number().longValue();
  }

  /** The durations of the store calls. */
  public Timing storeLatency() {
    return new Timing(json.get("store_latency"));
  }

  /** The times from a tick to its grant. */
  public Timing tickLateness() {
    return new Timing(json.get("tick_lateness"));
  }
}
