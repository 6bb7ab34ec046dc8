package ticklease;

/** The JVM's exit, from the moment when it starts its shutdown hooks. */
final class Exit {
  private static final Thread NO_HOOK = Threads.daemon("ticklease-unused", () -> {});

  private Exit() {}

  /** True before any hook runs, which a flag that a hook sets would not be. */
  static boolean hasBegun() {
    try {
      Runtime.getRuntime().removeShutdownHook(NO_HOOK);
      return false;
    } catch (IllegalStateException exiting) {
      return true;
    } catch (SecurityException forbidden) {
      return false;
    }
  }

  /** Says whether the hook will run. */
  static boolean addHook(String name, Runnable hook) {
    try {
      Runtime.getRuntime().addShutdownHook(Threads.daemon(name, hook));
      return true;
    } catch (IllegalStateException | SecurityException refused) {
      return false;
    }
  }
}
