package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.assertFails;
import static ticklease.tests.Support.until;
import static ticklease.tests.Support.untilItWorks;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.SQLFeatureNotSupportedException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import ticklease.Client;
import ticklease.ErrorKind;
import ticklease.Lease;
import ticklease.LeaseOptions;
import ticklease.Ticklease;
import ticklease.TickleaseException;

/** What is left of threads and connections after a close, and after the driver has failed. */
@Tag("postgres")
class PoolFailureTest extends Postgres {
  /** A client's threads have the context class loader of the thread that connected. */
  private final ClassLoader mark = new ClassLoader(getClass().getClassLoader()) {};

  private Client marked(Callable<Client> connect) throws Exception {
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(mark);
    try {
      return connect.call();
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
  }

  private List<Thread> threads() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(it -> it.getContextClassLoader() == mark && it.getName().startsWith("ticklease"))
        .toList();
  }

  private boolean isAnyThreadInTheDriver() {
    return threads().stream()
        .flatMap(thread -> Stream.of(thread.getStackTrace()))
        .anyMatch(frame -> frame.getClassName().matches("org.postgresql.*|com.zaxxer.*"));
  }

  private int sessionId() {
    return admin.queryForObject("select max(pid) from " + sessions(), Integer.class);
  }

  @Test
  void a_close_releases_gives_back_and_ends_its_threads_even_if_interrupted() throws Exception {
    HikariDataSource pool = hikari(1);
    Client client = marked(() -> connect(pool));
    Lease lease = client.acquire("k");
    int session = sessionId();
    assertFalse(threads().isEmpty());
    assertTrue(threads().stream().allMatch(Thread::isDaemon));

    Thread.currentThread().interrupt();
    client.close();
    assertTrue(Thread.interrupted());
    assertEquals(0, borrowed(pool));
    assertEquals(List.of(), threads());
    assertFalse(lease.isHeld());
    assertEquals(List.of(), connect(pool).holders(""));
    assertEquals(session, sessionId());
  }

  @Test
  void a_failed_connect_leaves_no_thread_and_no_connection() throws Exception {
    HikariDataSource pool =
        hikari(
            driver(),
            1,
            config -> config.setConnectionInitSql("set default_transaction_read_only = on"));
    String message =
        assertFails(ErrorKind.UNAVAILABLE, () -> marked(() -> connect(pool))).getMessage();
    assertTrue(message.contains("read-only"), message);
    assertEquals(List.of(), threads());
    assertEquals(0, borrowed(pool));
  }

  @Test
  void a_connect_that_finds_the_pool_exhausted_behind_a_lazy_proxy_leaves_no_thread()
      throws Exception {
    HikariDataSource pool = hikari(1);
    LazyConnectionDataSourceProxy proxy = new LazyConnectionDataSourceProxy(pool);
    proxy.getConnection().close();
    closeLater(pool.getConnection());
    assertFails(
        ErrorKind.UNAVAILABLE,
        () -> marked(() -> Ticklease.connectPool(proxy, options.timeout(SHORT))));
    assertEquals(List.of(), threads());
  }

  @Test
  void a_silent_server_keeps_no_thread_and_its_connection_is_evicted() throws Exception {
    Relay relay = closeLater(new Relay());
    HikariDataSource pool = hikari(relay.inFrontOf(driver()), 1, config -> {});
    Client client = marked(() -> connectImpatiently(pool));
    Lease lease = client.acquire("k", LeaseOptions.defaults().ttl(Support.HOUR));

    relay.isSilent = true;
    assertTrue(assertThrows(TickleaseException.class, () -> client.holders("")).isTransient());
    until("no thread is stuck", () -> !isAnyThreadInTheDriver() && borrowed(pool) == 0);
    assertEquals(0, pool.getHikariPoolMXBean().getTotalConnections());

    relay.reset();
    untilItWorks(lease::renew);
    relay.isSilent = true;
    assertTrue(assertThrows(TickleaseException.class, client::close).isTransient());
    assertEquals(List.of(), threads());
    assertEquals(0, borrowed(pool));
    relay.close();
  }

  @Test
  void a_driver_without_network_timeouts_is_aborted_when_the_server_is_silent() throws Exception {
    Relay relay = closeLater(new Relay());
    PlainPool pool = closeLater(new PlainPool(relay.inFrontOf(driver())));
    pool.before =
        method -> {
          if (method.endsWith("NetworkTimeout")) {
            throw new SQLFeatureNotSupportedException();
          }
        };
    Client client = connectImpatiently(pool);
    relay.isSilent = true;
    assertTrue(assertThrows(TickleaseException.class, () -> client.holders("")).isTransient());
    until("it is back", pool::isFree);
  }

  @Test
  void an_error_in_the_driver_fails_one_call_and_evicts_the_connection() throws Exception {
    PlainPool pool = closeLater(new PlainPool(driver()));
    Client client = connect(pool);
    for (String broken : List.of("rollback", "createStatement", "executeQuery")) {
      until("it is back", pool::isFree);
      int session = sessionId();
      pool.before =
          method -> {
            if (method.equals(broken)) {
              throw new NoClassDefFoundError("a class of the driver");
            }
          };
      String message = assertFails(ErrorKind.UNAVAILABLE, () -> client.holders("")).getMessage();
      assertTrue(message.contains("NoClassDefFoundError: a class of the driver"), message);
      until("its session has ended", () -> count(sessions() + " and pid = " + session) == 0);
      pool.before = method -> {};
      assertEquals(List.of(), client.holders(""));
      until("one session is left", () -> count(sessions()) == 1);
    }
  }

  @Test
  void an_error_of_the_server_has_its_sqlstate() {
    closeLater(() -> admin.execute("drop schema if exists " + name + " cascade"));
    Client client = closeLater(Ticklease.connectPool(hikari(1), options.schema(name)));
    admin.execute("drop schema " + name + " cascade");
    String message =
        assertFails(ErrorKind.INCOMPATIBLE_STORE, () -> client.holders("")).getMessage();
    assertTrue(message.contains("SQLSTATE 3F000"), message);
  }

  @Test
  void a_url_in_the_drivers_error_is_left_out() {
    DriverManagerDataSource source = new DriverManagerDataSource("jdbc:none://?password=my secret");
    String message = assertFails(ErrorKind.UNAVAILABLE, () -> connect(source)).getMessage();
    assertTrue(message.contains("No suitable driver") && !message.contains("secret"), message);
  }
}
