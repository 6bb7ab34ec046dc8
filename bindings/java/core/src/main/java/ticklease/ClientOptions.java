package ticklease;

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

  @Override
  public String toString() {
    return "ClientOptions" + settings;
  }
}
