package bench;

import java.sql.SQLException;
import javax.sql.DataSource;

/** Two prepared updates of one row, each a durable transaction. */
final class BareContender implements Contender {
  private final DataSource pool;

  BareContender(String url) throws SQLException {
    pool = Jdbc.pool(url, "bare (name text primary key, held boolean not null)");
  }

  @Override
  public Step cycle(String key) throws SQLException {
    update("insert into bare values (?, false) on conflict do nothing", key);
    return () -> {
      if (update("update bare set held = true where name = ? and not held", key) != 1) {
        throw Contender.busy(key);
      }
      update("update bare set held = false where name = ?", key);
    };
  }

  private int update(String sql, String key) throws SQLException {
    try (var connection = pool.getConnection();
        var statement = connection.prepareStatement(sql)) {
      statement.setString(1, key);
      return statement.executeUpdate();
    }
  }
}
