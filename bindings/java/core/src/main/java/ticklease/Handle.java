package ticklease;

import java.lang.ref.Reference;
import java.util.function.Consumer;
import java.util.function.LongToIntFunction;

/** Owns a native object, and frees it when it is collected. Pass it to {@link Requests}. */
final class Handle {
  private final Disposal disposal;
  private final HandleCleaner.Entry entry;

  Handle(long number) {
    this(number, null);
  }

  /**
   * If this is collected and was not freed, {@code lastUse} gets the object first. It may be null.
   */
  Handle(long number, Consumer<Handle> lastUse) {
    disposal = new Disposal(number, lastUse);
    entry = HandleCleaner.register(this, disposal);
  }

  /** Stands in for one that was collected, and must not be freed. */
  private Handle(Disposal disposal) {
    this.disposal = disposal;
    entry = null;
  }

  long number() {
    return disposal.number;
  }

  /** Calls a function of {@link Abi} that cannot fail, and answers yes or no about this object. */
  boolean ask(LongToIntFunction question) {
    try {
      return question.applyAsInt(number()) != 0;
    } finally {
      Reference.reachabilityFence(this);
    }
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
    final Consumer<Handle> lastUse;
    volatile boolean isFreed;

    Disposal(long number, Consumer<Handle> lastUse) {
      this.number = number;
      this.lastUse = lastUse;
    }

    @Override
    public void run() {
      try {
        if (!isFreed && lastUse != null) {
          lastUse.accept(new Handle(this));
        }
      } finally {
        Abi.free(number);
      }
    }
  }
}
