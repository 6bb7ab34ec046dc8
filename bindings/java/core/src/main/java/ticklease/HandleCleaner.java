package ticklease;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Acts when an object has been collected. The thread of a {@code Cleaner} would last as long as any
 * of the objects, such as options in a constant; this one ends with the last client.
 */
final class HandleCleaner {
  static final SharedThread THREAD =
      new SharedThread("ticklease-collector", HandleCleaner::awaitOne);

  private static final long POLL_MILLIS = 1000;
  private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();

  /** A reference that is itself collected is never queued. */
  private static final Set<Entry> ENTRIES = ConcurrentHashMap.newKeySet();

  private HandleCleaner() {}

  /** {@code action} must not refer to {@code owner}. */
  static Entry register(Object owner, Runnable action) {
    if (!THREAD.hasClients()) {
      // There is no thread, and calls on a closed client must not pile up garbage.
      run(COLLECTED.poll());
    }
    Entry entry = new Entry(owner, action);
    ENTRIES.add(entry);
    return entry;
  }

  private static void awaitOne() {
    try {
      run(COLLECTED.remove(POLL_MILLIS));
    } catch (InterruptedException interruption) {
      // Only the last close ends this thread.
      return;
    }
  }

  private static void run(Reference<?> collected) {
    if (collected instanceof Entry) {
      ((Entry) collected).runOnce();
    }
  }

  /** An action that waits for its owner to be collected. */
  static final class Entry extends PhantomReference<Object> {
    private final Runnable action;

    private Entry(Object owner, Runnable action) {
      super(owner, COLLECTED);
      this.action = action;
    }

    void runOnce() {
      if (ENTRIES.remove(this)) {
        clear();
        action.run();
      }
    }
  }
}
