package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.ONCE;
import static ticklease.tests.Support.get;
import static ticklease.tests.Support.outcome;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.transaction.support.TransactionTemplate;
import ticklease.Client;
import ticklease.Lease;
import ticklease.Outcome;
import ticklease.Ticklease;
import ticklease.tests.Support.Background;

/** A client and the application share connections, but no transaction and no setting. */
@Tag("postgres")
class PoolTransactionTest extends Postgres {
  /** pgJDBC prepares the rollback with which the test ends this query. */
  private static final String SESSION =
      """
      select pg_backend_pid() || ' '
        || (select count(*) from pg_prepared_statements where statement <> 'ROLLBACK') || ' '
        || (select count(*) from pg_locks where pid = pg_backend_pid() and locktype = 'advisory')
        || ' ' || string_agg(name || '=' || setting, ' ' order by name) from pg_settings
      where source <> 'default' or name like '%timeout' or name like '%isolation'
      """;

  @Test
  void a_tick_and_a_lease_outlast_the_callers_transaction_that_rolls_back() {
    String table = newTable();
    HikariDataSource pool = hikari(2);
    // On a thread that has a transaction, this gives that transaction's connection.
    DataSource bound = new TransactionAwareDataSourceProxy(pool);
    Lease lease =
        new TransactionTemplate(new DataSourceTransactionManager(pool))
            .execute(
                transaction -> {
                  new JdbcTemplate(bound).execute("insert into " + table + " values (1)");
                  Client client = connect(bound);
                  assertFalse(client.job("j", ONCE).tryRun(() -> {}).isSkipped());
                  Lease taken = client.acquire("k");
                  String rows = "select count(*) from " + table;
                  assertEquals(1, new JdbcTemplate(bound).queryForObject(rows, Integer.class));
                  transaction.setRollbackOnly();
                  return taken;
                });
    Client url = observer();
    assertEquals(0, count(table));
    assertEquals(Outcome.SUCCESS, outcome(url.job("j", ONCE)));
    assertEquals(lease.id(), url.holders("k").get(0).leaseId());
    lease.close();
  }

  @ParameterizedTest
  @CsvSource({"false, READ_COMMITTED", "true, SERIALIZABLE", "false, SERIALIZABLE"})
  void contended_calls_commit_whatever_the_pools_autocommit_and_isolation(
      boolean autoCommit, String isolation) throws Exception {
    HikariDataSource pool =
        hikari(
            driver(),
            4,
            config -> {
              config.setAutoCommit(autoCommit);
              config.setTransactionIsolation("TRANSACTION_" + isolation);
            });
    List<Future<Integer>> racers = new ArrayList<>();
    for (Client client : List.of(connect(pool), connect(pool), connect(pool))) {
      racers.add(Background.start(() -> runJobs(client, 10)).result());
    }
    int runs = 0;
    for (Future<Integer> racer : racers) {
      runs += get(racer);
    }
    assertEquals(10, runs);
    assertEquals(
        10, observer().jobs("").stream().filter(it -> it.lastSuccess().isPresent()).count());
  }

  private static int runJobs(Client client, int count) {
    int runs = 0;
    for (int index = 0; index < count; index++) {
      runs += client.job("j" + index, ONCE).tryRun(() -> {}).isSkipped() ? 0 : 1;
    }
    return runs;
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void work_that_was_left_open_on_a_connection_is_neither_committed_nor_joined(boolean autoCommit)
      throws Exception {
    String table = newTable();
    PlainPool pool = closeLater(new PlainPool(driver()));
    Client client = connect(pool);
    try (Connection careless = pool.getConnection()) {
      careless.setAutoCommit(autoCommit);
      execute(careless, (autoCommit ? "begin; " : "") + "insert into " + table + " values (1)");
    }
    assertFalse(client.job("j", ONCE).tryRun(() -> {}).isSkipped());
    assertEquals(Outcome.SUCCESS, outcome(observer().job("j", ONCE)));
    assertEquals(0, count(table));
  }

  @Test
  void the_application_keeps_a_schema_that_the_pool_has_set_and_not_committed() {
    HikariDataSource pool =
        hikari(
            driver(),
            1,
            config -> {
              config.setAutoCommit(false);
              config.setSchema(name);
            });
    assertFalse(connect(pool).job("j", ONCE).tryRun(() -> {}).isSkipped());
    assertEquals(name, new JdbcTemplate(pool).queryForObject("show search_path", String.class));
  }

  @ParameterizedTest
  @CsvSource({"true, read committed", "false, serializable"})
  void a_connection_goes_back_as_it_came_and_the_server_gives_no_warning(
      boolean autoCommit, String isolation) throws Exception {
    closeLater(() -> admin.execute("drop schema if exists " + name + " cascade"));
    PlainPool pool = closeLater(new PlainPool(driver()));
    try (Connection connection = pool.getConnection()) {
      execute(connection, "set default_transaction_isolation = '" + isolation + "'");
      execute(connection, "set lock_timeout = '77s'; commit");
      connection.setAutoCommit(autoCommit);
      connection.setNetworkTimeout(Runnable::run, 123_000);
    }
    assertEquals(List.of("there is no transaction in progress"), pool.warnings);
    pool.warnings.clear();
    String before = stateOf(pool);

    try (Client client = Ticklease.connectPool(pool, options.schema(name))) {
      assertEquals(3, runJobs(client, 3));
      client.acquire("k").renew();
      assertEquals(3, client.jobs("").size());
      client.doctor();
    }
    assertTrue(pool.isFree());
    assertEquals(1, count(sessions() + " and state = 'idle'"));
    assertEquals(before, stateOf(pool));
    assertEquals(List.of(), pool.warnings);
  }

  private static String stateOf(DataSource pool) throws SQLException {
    try (Connection connection = pool.getConnection();
        Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(SESSION)) {
      rows.next();
      String state = rows.getString(1);
      if (!connection.getAutoCommit()) {
        connection.rollback();
      }
      return connection.getAutoCommit() + " " + connection.getNetworkTimeout() + " " + state;
    }
  }
}
