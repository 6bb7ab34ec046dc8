package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.ONCE;
import static ticklease.tests.Support.TTL;
import static ticklease.tests.Support.assertFails;
import static ticklease.tests.Support.bytes;
import static ticklease.tests.Support.get;
import static ticklease.tests.Support.until;

import com.zaxxer.hikari.HikariDataSource;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.ds.PGSimpleDataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import ticklease.Client;
import ticklease.ErrorKind;
import ticklease.JobOptions;
import ticklease.Lease;
import ticklease.LeaseOptions;
import ticklease.SkipReason;
import ticklease.Ticklease;
import ticklease.TickleaseException;
import ticklease.tests.Support.Background;

/** A client that works through HikariCP. */
@Tag("postgres")
class PoolTest extends Postgres {
  @Test
  void the_first_connect_creates_the_schema_or_the_one_that_is_named() {
    admin.execute("create database " + name);
    closeLater(() -> admin.execute("drop database " + name + " with (force)"));
    PGSimpleDataSource driver = driver();
    driver.setDatabaseName(name);
    HikariDataSource pool = hikari(driver, 2, config -> config.setAutoCommit(false));

    Lease usual = connect(pool).acquire("k");
    Client other = closeLater(Ticklease.connectPool(pool, options.schema("other")));
    assertTrue(other.tryAcquire("k").isGranted());
    usual.close();
    String schemas = "select schemaname from pg_tables where tablename = 'ticklease_entries'";
    assertEquals(
        List.of("other", "ticklease"),
        new JdbcTemplate(driver).queryForList(schemas + " order by 1", String.class));
  }

  @Test
  void it_shares_jobs_and_leases_with_a_client_that_has_a_url() {
    Client pooled = connect(hikari(2));
    Client url = observer();
    assertFalse(pooled.job("one", ONCE).tryRun(() -> {}).isSkipped());
    assertFalse(url.job("two", ONCE).tryRun(() -> {}).isSkipped());
    assertEquals(SkipReason.ALREADY_RAN, url.job("one", ONCE).tryTick().skip().get().reason());
    assertEquals(SkipReason.ALREADY_RAN, pooled.job("two", ONCE).tryTick().skip().get().reason());

    String awkward = "{fn now()} ? ?? $1 $$ ';' \\ -- é😀";
    Lease first = pooled.acquire(awkward, LeaseOptions.defaults().label(awkward));
    first.saveCheckpoint(bytes(awkward));
    assertFalse(url.tryAcquire(awkward).isGranted());
    assertEquals(awkward, pooled.holders(awkward).get(0).label());
    first.close();
    Lease second = url.acquire(awkward);
    assertTrue(second.fence() > first.fence());
    assertArrayEquals(bytes(awkward), second.checkpoint().orElseThrow());
    assertFalse(pooled.tryAcquire(awkward).isGranted());
    second.close();
  }

  @Test
  void clients_that_race_for_ticks_run_each_once() throws Exception {
    List<Instant> ticks = new CopyOnWriteArrayList<>();
    List<Client> clients = List.of(connect(hikari(2)), connect(hikari(1)), connect(hikari(3)));
    for (Client client : clients) {
      client.job("j", JobOptions.every(Duration.ofMillis(200))).start(it -> ticks.add(it.at()));
    }
    until("enough have run", () -> ticks.size() >= 15);
    clients.forEach(Client::close);
    assertEquals(ticks.size(), Set.copyOf(ticks).size(), ticks::toString);
  }

  @Test
  void a_lease_is_renewed_and_released_while_the_application_has_exhausted_the_pool()
      throws Exception {
    HikariDataSource pool = hikari(2);
    Client client = connect(pool);
    Client url = observer();
    Lease lease = client.acquire("k", LeaseOptions.defaults().ttl(TTL.multipliedBy(2)));
    closeLater(pool.getConnection());
    Background<Connection> waiter = Background.start(pool::getConnection);
    waiter.untilParked();

    long renewals = client.metrics().renewals();
    until("it is renewed twice", () -> client.metrics().renewals() >= renewals + 2);
    assertFalse(waiter.result().isDone());
    assertTrue(lease.release());
    assertEquals(List.of(), url.holders(""));
    get(waiter.result()).close();
  }

  @Test
  void it_keeps_a_connection_only_while_it_holds_a_lease() throws Exception {
    HikariDataSource pool = hikari(3);
    Client client = connect(pool);
    until("connecting keeps none", () -> borrowed(pool) == 0);
    List<Lease> leases = List.of(client.acquire("a"), client.acquire("b"));
    until("two leases keep one", () -> borrowed(pool) == 1);
    leases.forEach(Lease::close);
    until("a release keeps none", () -> borrowed(pool) == 0);

    Lease others = observer().acquire("a", LeaseOptions.defaults().ttl(Support.HOUR));
    assertFalse(client.tryAcquire("a", LeaseOptions.defaults().ttl(Support.HOUR)).isGranted());
    until("a refusal keeps none", () -> borrowed(pool) == 0);
    others.close();
  }

  @Test
  void an_exhausted_pool_is_named_and_no_thread_goes_on_waiting_for_it() throws Exception {
    HikariDataSource pool = hikari(1);
    Client client = connectImpatiently(pool);
    Connection all = closeLater(pool.getConnection());
    String message = assertFails(ErrorKind.UNAVAILABLE, () -> client.holders("")).getMessage();
    assertTrue(message.contains("the pool is exhausted"), message);
    until("none waits", () -> pool.getHikariPoolMXBean().getThreadsAwaitingConnection() == 0);
    all.close();
    Support.untilItWorks(() -> client.holders(""));
  }

  @Test
  void a_closed_pool_is_named() {
    HikariDataSource pool = hikari(1);
    Client client = connect(pool);
    pool.close();
    for (Runnable call : List.<Runnable>of(() -> client.holders(""), () -> connect(pool))) {
      String message = assertFails(ErrorKind.UNAVAILABLE, call::run).getMessage();
      assertTrue(message.contains("has been closed"), message);
    }
  }

  @Test
  void a_refused_login_is_found_among_the_causes_of_the_pools_own_exception() {
    PGSimpleDataSource driver = driver();
    driver.setUser(name);
    driver.setPassword("not-this-one");
    DataSource wrapping =
        new DelegatingDataSource(driver) {
          @Override
          public Connection getConnection() {
            // This throws an unchecked exception, which has no SQLSTATE.
            return DataSourceUtils.getConnection(driver);
          }
        };
    String message = assertFails(ErrorKind.AUTH, () -> connect(wrapping)).getMessage();
    assertTrue(message.contains("password authentication failed"), message);
  }

  @Test
  void a_lazy_client_starts_without_its_server_and_connects_later() throws Exception {
    PGSimpleDataSource driver = driver();
    driver.setDatabaseName(name);
    assertThrows(TickleaseException.class, () -> connect(driver));
    Client client = closeLater(Ticklease.connectPool(driver, options.lazy(true)));
    String message = assertFails(ErrorKind.UNAVAILABLE, () -> client.holders("")).getMessage();
    assertTrue(message.contains("does not exist"), message);
    driver.setDatabaseName(server().getDatabaseName());
    assertTrue(client.tryAcquire("k").isGranted());
  }

  @Test
  void a_job_goes_on_through_a_password_rotation() throws Exception {
    admin.execute("create role " + name + " login password 'old'");
    closeLater(() -> admin.execute("drop owned by " + name + "; drop role " + name));
    admin.execute("grant create on database " + server().getDatabaseName() + " to " + name);
    HikariDataSource pool =
        hikari(
            driver(),
            2,
            config -> {
              config.setUsername(name);
              config.setPassword("old");
            });
    Client client = closeLater(Ticklease.connectPool(pool, options.schema(name)));
    Lease lease = client.acquire("held", LeaseOptions.defaults().ttl(Support.HOUR));
    List<Instant> ticks = new CopyOnWriteArrayList<>();
    client
        .job("j", JobOptions.every(Duration.ofMillis(300)).ttl(TTL))
        .start(it -> ticks.add(it.at()));
    until("it runs", () -> ticks.size() >= 2);

    admin.execute("alter role " + name + " password 'new'");
    pool.getHikariConfigMXBean().setPassword("new");
    assertFalse(
        admin.queryForList("select pg_terminate_backend(pid) from " + sessions()).isEmpty());

    int before = ticks.size();
    until("it runs on", () -> ticks.size() >= before + 4);
    assertEquals(ticks.size(), Set.copyOf(ticks).size(), ticks::toString);
    Support.untilItWorks(lease::renew);
    assertTrue(lease.release());
  }

  @Test
  void a_shutdown_hook_releases_through_the_pool(@TempDir Path folder) throws Exception {
    Client url = observer();
    String program = Programs.Pooled.class.getName();
    Jvm.run(folder, program, driver().getUrl(), driver().getUser(), name);
    assertTrue(url.tryAcquire("k").get().checkpoint().isPresent());
  }
}
