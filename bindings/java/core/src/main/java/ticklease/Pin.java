package ticklease;

/**
 * Keeps a ledger's record from being swept or tombstoned. One that is collected before it is
 * finished logs a warning, and lasts until the client is closed.
 */
public final class Pin implements AutoCloseable {
  private final Handle handle;

  Pin(long number) {
    handle = new Handle(number, Pin::keep);
  }

  private static void keep(Handle collected) {
    if (Requests.pinKeep(collected).call()) {
      Log.LEAKS.addPin();
    }
  }

  /** Whether the pin still protects its record. */
  public boolean isHeld() {
    return handle.ask(Abi::pinIsHeld);
  }

  /** Unpins the record, and says whether the pin was held. A second call does no harm. */
  public boolean finish() {
    try {
      return Requests.pinFinish(handle).call();
    } catch (TickleaseException failure) {
      if (handle.isFreed() && failure.kind() == ErrorKind.INVALID_ARGUMENT) {
        return false;
      }
      throw failure;
    } finally {
      handle.free();
    }
  }

  /** The same as {@link #finish}. */
  @Override
  public void close() {
    finish();
  }
}
