package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static ticklease.tests.Support.ONCE;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import ticklease.Client;
import ticklease.Ticklease;

/** sqlite-jdbc has its own copy of SQLite, whose locks on a file the library's cannot see. */
class SqliteTest {
  private static final int ROWS = 300;

  @TempDir Path folder;

  private Path file() {
    return folder.resolve("app.db");
  }

  private Connection open() throws SQLException {
    return DriverManager.getConnection("jdbc:sqlite:" + file());
  }

  private void commit(String sql) throws SQLException {
    try (Connection connection = open();
        Statement statement = connection.createStatement()) {
      connection.setAutoCommit(false);
      statement.executeUpdate(sql);
      connection.commit();
    }
  }

  private String select(String sql) throws SQLException {
    try (Connection connection = open();
        Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(sql)) {
      rows.next();
      return rows.getString(1);
    }
  }

  @Test
  void jdbc_and_a_client_take_turns_on_one_file_and_lose_nothing() throws Exception {
    commit("create table orders (id integer primary key, note text)");
    try (Client client = Ticklease.connect("sqlite://" + file(), "n")) {
      for (int row = 0; row < ROWS; row++) {
        commit("insert into orders (note) values (hex(randomblob(100)))");
        assertFalse(client.job("job-" + row, ONCE).tryRun(() -> {}).isSkipped());
      }
    }
    assertEquals("ok", select("pragma integrity_check"));
    assertEquals(String.valueOf(ROWS), select("select count(*) from orders"));
    try (Client client = Ticklease.connect("sqlite://" + file(), "n")) {
      assertEquals(
          ROWS, client.jobs("").stream().filter(it -> it.lastSuccess().isPresent()).count());
    }
  }
}
