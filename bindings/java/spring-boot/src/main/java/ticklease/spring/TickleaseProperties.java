package ticklease.spring;

import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings under {@code ticklease}. One that is not set is null.
 *
 * @param url URL of the store, such as redis://cache or memory://. The default is the application's
 *     DataSource.
 * @param namespace Keeps this service's jobs apart from those of others. The default is
 *     spring.application.name, or "default" without one.
 * @param owner Name under which this replica's runs are shown. The default is host:pid.
 * @param timeout How long connecting and each call to the store may take. The default is 5s.
 * @param user User to log in as, in place of the URL's.
 * @param password Password, in place of the URL's.
 * @param passwordFile File that holds the password, in place of the URL's. It is read again for
 *     each new connection.
 * @param schema Schema of ticklease's tables in the DataSource. The default is "ticklease".
 * @param lazy Whether to start without a look at the store. Otherwise a store that can never work
 *     fails the start. One that is only down never does.
 * @param runJobs Whether this replica runs the OncePerTick methods. If not, it still has the
 *     client, the meters and the endpoint.
 * @param concurrency How many jobs this replica runs at once. The default is all of them.
 */
@ConfigurationProperties("ticklease")
record TickleaseProperties(
    String url,
    String namespace,
    String owner,
    Duration timeout,
    String user,
    String password,
    String passwordFile,
    String schema,
    @DefaultValue("false") boolean lazy,
    @DefaultValue("true") boolean runJobs,
    Integer concurrency) {

  /** A record's own would show the password. */
  @Override
  public String toString() {
    return "TickleaseProperties";
  }
}
