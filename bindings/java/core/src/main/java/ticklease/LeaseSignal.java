package ticklease;

/** What the work under a lease can be told. A lease that was freed has been told all three. */
enum LeaseSignal {
  LOST,
  STOPPING,
  CANCELLED;

  private static final double FOR_EVER = -1;

  boolean isGiven(Handle lease) {
    return switch (this) {
      case LOST -> !lease.ask(Abi::leaseIsHeld);
      case STOPPING -> lease.ask(Abi::leaseIsStopping);
      case CANCELLED -> lease.ask(Abi::leaseIsCancelled);
    };
  }

  Request<Boolean> waitFor(Handle lease) {
    return switch (this) {
      case LOST -> Requests.leaseWaitLost(lease, FOR_EVER);
      case STOPPING -> Requests.leaseWaitStopping(lease, FOR_EVER);
      case CANCELLED -> Requests.leaseWaitCancelled(lease, FOR_EVER);
    };
  }
}
