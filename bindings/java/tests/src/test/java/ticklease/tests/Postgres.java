package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertTrue;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.UUID;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.postgresql.ds.PGSimpleDataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import ticklease.Client;
import ticklease.ClientOptions;
import ticklease.Ticklease;

/**
 * What the tests with the tag {@code postgres} share. The server is that of TICKLEASE_TEST_URL,
 * whose user is a superuser that needs no password.
 */
abstract class Postgres {
  /** For a test that waits for the timeout. */
  static final Duration SHORT = Duration.ofSeconds(3);

  /** The namespace, and the name of the test's sessions and of whatever it creates. */
  final String name = "java_" + UUID.randomUUID().toString().replace("-", "");

  final ClientOptions options =
      ClientOptions.defaults().namespace(name).timeout(Duration.ofSeconds(20));

  final JdbcTemplate admin = new JdbcTemplate(server());
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();

  static String url() {
    assertTrue(Support.URL.startsWith("postgres"), "set TICKLEASE_TEST_URL to a Postgres");
    return Support.URL;
  }

  static PGSimpleDataSource server() {
    URI url = URI.create(url());
    PGSimpleDataSource source = new PGSimpleDataSource();
    source.setServerNames(new String[] {url.getHost()});
    source.setPortNumbers(new int[] {url.getPort()});
    source.setDatabaseName(url.getPath().substring(1));
    source.setUser(url.getUserInfo());
    source.setSslMode("disable");
    return source;
  }

  static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  static int borrowed(HikariDataSource pool) {
    return pool.getHikariPoolMXBean().getActiveConnections();
  }

  /** Closes it after the test, before all that came earlier. */
  <T extends AutoCloseable> T closeLater(T resource) {
    opened.push(resource);
    return resource;
  }

  @AfterEach
  void closeAll() throws Exception {
    if (!opened.isEmpty()) {
      try {
        opened.pop().close();
      } finally {
        closeAll();
      }
    }
  }

  PGSimpleDataSource driver() {
    PGSimpleDataSource source = server();
    source.setApplicationName(name);
    return source;
  }

  HikariDataSource hikari(int size) {
    return hikari(driver(), size, config -> {});
  }

  HikariDataSource hikari(DataSource driver, int size, Consumer<HikariConfig> settings) {
    HikariConfig config = new HikariConfig();
    config.setDataSource(driver);
    config.setMaximumPoolSize(size);
    // So that a thread that waits for the pool does not end by itself.
    config.setConnectionTimeout(Support.HOUR.toMillis());
    settings.accept(config);
    return closeLater(new HikariDataSource(config));
  }

  Client connect(DataSource pool) {
    return closeLater(Ticklease.connectPool(pool, options));
  }

  /** A client with a short timeout, which the first connection need not meet. */
  Client connectImpatiently(DataSource pool) throws Exception {
    Client client = closeLater(Ticklease.connectPool(pool, options.timeout(SHORT).lazy(true)));
    Support.untilItWorks(() -> client.holders(""));
    return client;
  }

  /** A client that has a URL, and the owner "url". */
  Client observer() {
    return closeLater(Support.connect(name, "url"));
  }

  /** A table of the application's, with one column of numbers. */
  String newTable() {
    admin.execute("create table " + name + " (n int)");
    closeLater(() -> admin.execute("drop table " + name));
    return name;
  }

  int count(String from) {
    return admin.queryForObject("select count(*) from " + from, Integer.class);
  }

  String sessions() {
    return "pg_stat_activity where application_name = '" + name + "'";
  }
}
