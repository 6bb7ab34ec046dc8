package ticklease;

import java.lang.ref.Reference;

/**
 * Keeps a ledger's record from being swept or tombstoned. One that is collected before it is
 * finished logs a warning, and lasts until the client is closed.
 */
public final class Pin implements AutoCloseable {
  private final Handle handle;

  Pin(long number) {
    handle = new Handle(number, Pin::collect);
  }

  private static void collect(long pin) {
    try {
      if (Call.flag(c -> Abi.pinKeep(pin, c.out(), c.error()))) {
        Log.STRAYS.addPin();
      }
    } finally {
      Abi.free(pin);
    }
  }

  /** Whether the pin still protects its record. */
  public boolean isHeld() {
    try {
      return Abi.pinIsHeld(handle.number()) != 0;
    } finally {
      Reference.reachabilityFence(handle);
    }
  }

  /** Unpins the record, and says whether the pin was held. A second call does no harm. */
  public boolean finish() {
    try {
      return Call.flag(c -> Abi.pinFinish(c.of(handle), Abi.NONE, c.out(), c.error()));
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
