package ticklease;

import java.nio.file.Path;
import java.time.Duration;

/** The options of a {@link Client}. It is immutable: each method returns a changed copy. */
public final class ClientOptions {
  private static final ClientOptions DEFAULTS = new ClientOptions(Settings.NONE);

  final Settings settings;

  private ClientOptions(Settings settings) {
    this.settings = settings;
  }

  /** The defaults. */
  public static ClientOptions defaults() {
    return DEFAULTS;
  }

  /** Keeps this service's jobs and keys apart from others'. The default is {@code default}. */
  public ClientOptions namespace(String namespace) {
    return new ClientOptions(settings.with("namespace", namespace));
  }

  /** The name under which leases are shown. The default is {@code host:pid}. */
  public ClientOptions owner(String owner) {
    return new ClientOptions(settings.with("owner", owner));
  }

  /** How long connecting and each store call may take. The default is 5 s. */
  public ClientOptions timeout(Duration timeout) {
    return new ClientOptions(settings.with("timeout", timeout));
  }

  /** The user to log in as, in place of the URL's. It needs no percent-encoding. */
  public ClientOptions user(String user) {
    return new ClientOptions(settings.with("user", user));
  }

  /** The password, in place of the URL's. It needs no percent-encoding. */
  public ClientOptions password(String password) {
    return new ClientOptions(settings.with("password", password));
  }

  /**
   * A file that holds the password, in place of the URL's. It is read again for each new
   * connection, so the password can be replaced while the client runs.
   */
  public ClientOptions passwordFile(Path file) {
    return new ClientOptions(settings.with("password_file", file.toString()));
  }

  /**
   * Makes connecting return at once, so that the service can start while its store is down. The
   * first call connects, and so does each until one succeeds.
   */
  public ClientOptions lazy(boolean lazy) {
    return new ClientOptions(settings.with("lazy", lazy));
  }

  /**
   * For a pool: the schema that has the tables. The default is {@code ticklease}. A URL names its
   * own.
   */
  public ClientOptions schema(String schema) {
    return new ClientOptions(settings.with("schema", schema));
  }

  @Override
  public String toString() {
    return "ClientOptions" + settings;
  }
}
