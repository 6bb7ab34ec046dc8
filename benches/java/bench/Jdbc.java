package bench;

import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.sql.SQLException;
import javax.sql.DataSource;

/** The peers' way to Postgres and MySQL. */
final class Jdbc {
  private Jdbc() {}

  /** Opens a pool of up to 10 connections, and creates the table. */
  static DataSource pool(String url, String table) throws SQLException {
    var uri = URI.create(url);
    var driver = uri.getScheme().equals("postgres") ? "postgresql" : uri.getScheme();
    var pool = new HikariDataSource();
    pool.setJdbcUrl("jdbc:" + driver + "://" + uri.getHost() + ":" + uri.getPort() + uri.getPath());
    pool.setUsername(uri.getUserInfo());
    pool.setMaximumPoolSize(10);
    // Several replicas' full pools would be more than the server's default limit.
    pool.setMinimumIdle(1);
    try (var connection = pool.getConnection();
        var statement = connection.createStatement()) {
      statement.execute("create table if not exists " + table);
    }
    return pool;
  }
}
