package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static ticklease.tests.Support.ONCE;
import static ticklease.tests.Support.assertFails;

import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.springframework.jdbc.core.JdbcTemplate;
import ticklease.Client;
import ticklease.ClientOptions;
import ticklease.ErrorKind;
import ticklease.SkipReason;
import ticklease.Ticklease;

/** HikariCP with each of the two drivers, on the MySQL of TICKLEASE_TEST_URL. */
@Tag("mysql")
@EnabledIfEnvironmentVariable(named = "TICKLEASE_TEST_URL", matches = "mysql:.*")
class MySqlPoolTest {
  private static final List<String> DRIVERS = List.of("mysql", "mariadb");

  private final String name = "java_" + UUID.randomUUID().toString().replace("-", "");
  private final ClientOptions options =
      ClientOptions.defaults().namespace(name).timeout(Duration.ofSeconds(60));

  private static HikariDataSource pool(String driver) {
    URI url = URI.create(Support.URL);
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl("jdbc:" + driver + "://" + url.getHost() + ":" + url.getPort() + url.getPath());
    pool.setUsername(url.getUserInfo());
    pool.setMaximumPoolSize(1);
    return pool;
  }

  private static long statementsSent(JdbcTemplate sql) {
    return sql.queryForObject("show session status like 'Questions'", (row, n) -> row.getLong(2));
  }

  @Test
  void a_pool_that_does_not_autocommit_sets_a_database_up_and_shares_its_jobs() {
    for (String driver : DRIVERS) {
      String database = name + driver;
      try (HikariDataSource pool = pool(driver)) {
        pool.setAutoCommit(false);
        new JdbcTemplate(pool).execute("create database " + database);
        String url = URI.create(Support.URL).resolve("/" + database).toString();
        try (Client pooled = Ticklease.connectPool(pool, options.schema(database))) {
          assertFalse(pooled.job("é", ONCE).tryRun(() -> {}).isSkipped());
        }
        try (Client other = Ticklease.connect(url, options)) {
          assertEquals(
              SkipReason.ALREADY_RAN, other.job("é", ONCE).tryTick().skip().get().reason());
        }
      }
    }
  }

  @Test
  void a_call_is_one_statement() {
    for (String driver : DRIVERS) {
      try (HikariDataSource pool = pool(driver);
          Client client = Ticklease.connectPool(pool, options)) {
        JdbcTemplate sql = new JdbcTemplate(pool);
        long before = statementsSent(sql);
        for (int call = 0; call < 10; call++) {
          client.holders("");
        }
        assertEquals(10 + 1, statementsSent(sql) - before, driver);
      }
    }
  }

  @Test
  void a_transaction_that_was_left_open_is_not_committed() throws Exception {
    try (HikariDataSource pool = pool("mysql");
        Client client = Ticklease.connectPool(pool, options)) {
      JdbcTemplate sql = new JdbcTemplate(pool);
      sql.execute("create table " + name + " (n int)");
      try (Connection connection = pool.getConnection();
          Statement statement = connection.createStatement()) {
        statement.execute("begin");
        statement.execute("insert into " + name + " values (1)");
      }
      Support.untilItWorks(() -> client.holders(""));
      assertEquals(0, sql.queryForObject("select count(*) from " + name, Integer.class));
    }
  }

  @Test
  void a_wrong_password_is_an_auth_error() {
    try (HikariDataSource pool = pool("mysql")) {
      pool.setPassword("wrong");
      assertFails(ErrorKind.AUTH, () -> Ticklease.connectPool(pool, options));
    }
  }
}
