package ticklease;

/** What the work under a lease can be told. A lease that was freed has been told all three. */
enum Notice {
  LOST,
  STOPPING,
  CANCELLED;

  boolean isGiven(long lease) {
    return switch (this) {
      case LOST -> Abi.leaseIsHeld(lease) == 0;
      case STOPPING -> Abi.leaseIsStopping(lease) != 0;
      case CANCELLED -> Abi.leaseIsCancelled(lease) != 0;
    };
  }

  Wait watch(Handle lease) {
    return Wait.start(
        (c, cancel, queue, tag) ->
            switch (this) {
              case LOST -> Abi.leaseWaitLostAsync(c.of(lease), cancel, queue, tag, c.error());
              case STOPPING ->
                  Abi.leaseWaitStoppingAsync(c.of(lease), cancel, queue, tag, c.error());
              case CANCELLED ->
                  Abi.leaseWaitCancelledAsync(c.of(lease), cancel, queue, tag, c.error());
            });
  }
}
