package ticklease;

import java.util.Objects;
import javax.sql.DataSource;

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
      return new Client(Requests.connect(url, options.settings.handle()).call(), null);
    } catch (Throwable failure) {
      releaseThreads();
      throw failure;
    }
  }

  // Were these overloads of connect, no call of that would compile without the module java.sql.

  /** Like {@link #connectPool(DataSource, ClientOptions)}, with only a namespace. */
  public static Client connectPool(DataSource pool, String namespace) {
    return connectPool(pool, ClientOptions.defaults().namespace(namespace));
  }

  /**
   * Connects through the service's own pool. The client shares its jobs with those that have a URL
   * for the same database, and never joins the caller's transaction.
   *
   * <p>It borrows a connection for each call, and keeps one while it holds a lease. So give the
   * pool room for one more. Close the client before the pool, which it never closes.
   */
  public static Client connectPool(DataSource pool, ClientOptions options) {
    Objects.requireNonNull(pool, "pool");
    Jna.load();
    Lender lender = new Lender(pool);
    startThreads();
    try {
      return new Client(lender.connect(options.settings.handle()), lender);
    } catch (Throwable failure) {
      try {
        lender.close();
      } finally {
        releaseThreads();
      }
      throw failure;
    }
  }

  private static void startThreads() {
    HandleCleaner.THREAD.opened();
    try {
      Log.opened();
    } catch (Throwable noThread) {
      HandleCleaner.THREAD.closed();
      throw noThread;
    }
  }

  /** One client needs the shared threads no more. They end with the last one. */
  static void releaseThreads() {
    HandleCleaner.THREAD.closed();
    Log.closed();
  }

  /** The version of the native library, such as {@code 0.2.0}. */
  public static String version() {
    Jna.load();
    return Jna.string(Abi.version());
  }
}
