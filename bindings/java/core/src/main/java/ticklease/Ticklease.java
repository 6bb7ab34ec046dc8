package ticklease;

/**
 * Connects to a store.
 *
 * <pre>{@code
 * try (Client client = Ticklease.connect("postgres://app@db/app", "billing")) {
 *   Job job = client.job("cleanup", JobOptions.every(Duration.ofMinutes(1)));
 *   job.run(tick -> cleanUp(tick.at()));
 * }
 * }</pre>
 *
 * <p>The native library comes from the jar, or from the file that the system property {@code
 * ticklease.library} names.
 */
public final class Ticklease {
  private Ticklease() {}

  /** Connects. The namespace keeps this service's jobs and keys apart from those of others. */
  public static Client connect(String url, String namespace) {
    return connect(url, ClientOptions.defaults().namespace(namespace));
  }

  /** Connects, with options. */
  public static Client connect(String url, ClientOptions options) {
    Jna.load();
    startThreads();
    try {
      Handle settings = options.settings.handle();
      return new Client(
          Call.run(c -> Abi.connect(c.text(url), c.of(settings), Abi.NONE, c.out(), c.error())));
    } catch (Throwable failure) {
      dismissThreads();
      throw failure;
    }
  }

  private static void startThreads() {
    Collector.SERVICE.opened();
    try {
      Log.opened();
    } catch (Throwable noThread) {
      Collector.SERVICE.closed();
      throw noThread;
    }
  }

  /** One client needs the shared threads no more. They end with the last one. */
  static void dismissThreads() {
    Collector.SERVICE.closed();
    Log.closed();
  }

  /** The version of the native library, such as {@code 0.1.0}. */
  public static String version() {
    Jna.load();
    return Jna.string(Abi.version());
  }
}
