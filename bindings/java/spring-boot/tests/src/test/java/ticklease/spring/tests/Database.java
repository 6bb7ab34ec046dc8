package ticklease.spring.tests;

import static ticklease.spring.tests.Support.CHECKOUT;
import static ticklease.spring.tests.Support.unique;
import static ticklease.spring.tests.Support.until;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/**
 * A database for the example, with a role that needs a password. The server is that of
 * TICKLEASE_TEST_URL, whose user is a superuser that needs none.
 */
final class Database implements AutoCloseable {
  /** Records each try at a charge, and makes that of page 1 wait while the gate is shut. */
  private static final String WATCH =
      """
      create table tries (night timestamptz, page int, replica text);
      create function watch() returns trigger language plpgsql as $$ begin
        if new.page = 1 then perform pg_advisory_xact_lock_shared(1); end if;
        insert into tries values (new.night, new.page, current_setting('application_name'));
        return new;
      end $$;
      create trigger watch before insert on charges for each row execute function watch();
      """;

  private static final String AT_THE_GATE =
      " from pg_stat_activity where datname = current_database() and wait_event = 'advisory'"
          + " and query like 'insert into charges%'";

  final String name = unique();
  final Path passwordFile;
  final Relay relay;

  /** The superuser's one session, which does not go through the relay. */
  final JdbcTemplate sql;

  private final URI server = URI.create(System.getenv("TICKLEASE_TEST_URL"));
  private final Connection session;

  Database(Path folder) throws Exception {
    passwordFile = folder.resolve("password");
    relay = new Relay(server);
    JdbcTemplate admin = new JdbcTemplate(direct(server.getPath().substring(1)));
    admin.execute("create role " + name + " login");
    admin.execute("create database " + name + " owner " + name);
    session = direct(name).getConnection();
    sql = new JdbcTemplate(new SingleConnectionDataSource(session, true));
    String tables = Files.readString(CHECKOUT.resolve("examples/spring-boot/tables.sql"));
    sql.execute("set role " + name + ";" + tables + WATCH + "reset role");
    rotatePassword();
  }

  private DataSource direct(String database) {
    return new DriverManagerDataSource(
        jdbcUrl(server.getPort(), database), server.getUserInfo(), "");
  }

  private static String jdbcUrl(int port, String database) {
    return "jdbc:postgresql://127.0.0.1:" + port + "/" + database + "?sslmode=disable";
  }

  String jdbcUrl() {
    return jdbcUrl(relay.port(), name);
  }

  /** For a client that does not go through the relay. */
  String url() {
    return server.resolve("/" + name).toString();
  }

  void rotatePassword() throws IOException {
    String password = unique();
    sql.execute("alter role " + name + " password '" + password + "'");
    Files.writeString(passwordFile, password + "\n");
  }

  /** Gives the replica whose run then waits in the middle of its night. */
  String shutGate() throws Exception {
    sql.execute("select pg_advisory_lock(1)");
    List<String> waiting = new ArrayList<>();
    until(
        "a run waits",
        () ->
            waiting.addAll(
                sql.queryForList("select application_name" + AT_THE_GATE, String.class)));
    return waiting.get(0);
  }

  void openGate() {
    sql.execute("select pg_advisory_unlock(1)");
  }

  @Override
  public void close() throws IOException, SQLException {
    relay.close();
    session.close();
  }
}
