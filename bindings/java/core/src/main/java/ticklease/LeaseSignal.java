package ticklease;

/** What the work under a lease can be told. A lease that was freed has been told all three. */
enum LeaseSignal {
  LOST,
  STOPPING,
  CANCELLED;

  private static final double FOR_EVER = -1;

  boolean isGiven(Handle lease) {
    if (this == LOST) {
      return !lease.ask(Abi::leaseIsHeld);
    }
    return lease.ask(this == STOPPING ? Abi::leaseIsStopping : Abi::leaseIsCancelled);
  }

  Request<Boolean> waitFor(Handle lease) {
    if (this == LOST) {
      return Requests.leaseWaitLost(lease, FOR_EVER);
    }
    return this == STOPPING
        ? Requests.leaseWaitStopping(lease, FOR_EVER)
        : Requests.leaseWaitCancelled(lease, FOR_EVER);
  }
}
