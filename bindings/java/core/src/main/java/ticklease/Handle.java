package ticklease;

import java.util.function.LongConsumer;

/** Owns a native object, and frees it when it is collected. Read it through {@link Call#of}. */
final class Handle {
  private final Disposal disposal;
  private final Collector.Entry entry;

  Handle(long number) {
    this(number, Abi::free);
  }

  /** {@code collected} takes the place of freeing, unless {@link #free} was called. */
  Handle(long number, LongConsumer collected) {
    disposal = new Disposal(number, collected);
    entry = Collector.register(this, disposal);
  }

  long number() {
    return disposal.number;
  }

  boolean isFreed() {
    return disposal.isFreed;
  }

  /** A second call does nothing. */
  void free() {
    disposal.isFreed = true;
    entry.runOnce();
  }

  private static final class Disposal implements Runnable {
    final long number;
    final LongConsumer collected;
    volatile boolean isFreed;

    Disposal(long number, LongConsumer collected) {
      this.number = number;
      this.collected = collected;
    }

    @Override
    public void run() {
      if (isFreed) {
        Abi.free(number);
      } else {
        collected.accept(number);
      }
    }
  }
}
