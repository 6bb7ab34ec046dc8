package ticklease;

import java.lang.System.Logger.Level;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;

/** A connection of the service's pool. It goes back as it came, or is evicted. */
final class BorrowedConnection {
  /** With another executor, a driver might act when the connection is somebody else's. */
  private static final Executor AT_ONCE = Runnable::run;

  private static final AtomicBoolean HAS_WARNED = new AtomicBoolean();

  private final Connection connection;

  /** What to restore. Each is null until it is known. */
  private Integer oldTimeoutMillis;

  private Boolean oldAutoCommit;

  /** False for a lazy proxy that has yet to get its connection. */
  private boolean isTouched;

  /** Then the rollback may have undone the pool's own set-up, such as its schema. */
  private boolean cameInTransaction;

  /** Both are guarded by this object. */
  private boolean isAborted;

  private boolean isGivenBack;

  BorrowedConnection(Connection connection) {
    this.connection = Objects.requireNonNull(connection, "the DataSource gave no connection");
  }

  /** Bounds each wait for the server, and switches autocommit on. */
  void prepare(int timeoutMillis) throws SQLException {
    try {
      int old = connection.getNetworkTimeout();
      connection.setNetworkTimeout(AT_ONCE, timeoutMillis);
      oldTimeoutMillis = old;
    } catch (SQLFeatureNotSupportedException | AbstractMethodError unsupported) {
      oldTimeoutMillis = null;
    }
    isTouched = oldTimeoutMillis != null;
    if (isMySql()) {
      isTouched = true;
      return;
    }
    oldAutoCommit = connection.getAutoCommit();
    isTouched = true;
    cameInTransaction = isInTransaction();
    if (cameInTransaction && !HAS_WARNED.getAndSet(true)) {
      Log.post(
          Level.WARNING,
          "the pool lent a connection with an open transaction; each such connection is rolled back"
              + " and replaced, so have the pool commit its own set-up and test statements",
          null);
    }
    rollBack();
    connection.setAutoCommit(true);
  }

  /**
   * There the library's statements need no autocommit, and themselves refuse an open transaction.
   * Each check would cost a round trip.
   */
  private boolean isMySql() {
    try {
      return connection.getMetaData().getDatabaseProductName().matches("MySQL|MariaDB");
    } catch (SQLException | RuntimeException unknown) {
      return false;
    }
  }

  /** JDBC has no call that tells, but forbids this one in a transaction. Not every driver does. */
  private boolean isInTransaction() {
    try {
      connection.setReadOnly(connection.isReadOnly());
      return false;
    } catch (SQLException refusal) {
      return "25001".equals(refusal.getSQLState());
    }
  }

  /**
   * Ends any transaction that was left open, which switching autocommit on would commit. One that
   * began with SQL is open even in autocommit mode, where JDBC refuses a rollback.
   */
  private void rollBack() throws SQLException {
    connection.setAutoCommit(false);
    connection.rollback();
  }

  /** Gives the statement's one value, or empty text if none is wanted. */
  String run(String sql, boolean wantsValue) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      if (wantsValue) {
        return valueOf(statement, sql);
      }
      // Some drivers report the failure of a later statement only with its result.
      boolean hasRows = statement.execute(sql);
      while (hasRows || statement.getUpdateCount() != -1) {
        hasRows = statement.getMoreResults();
      }
      return "";
    }
  }

  private static String valueOf(Statement statement, String sql) throws SQLException {
    try (ResultSet rows = statement.executeQuery(sql)) {
      String value = rows.next() ? rows.getString(1) : null;
      if (value == null) {
        throw new SQLException("a statement gave no value");
      }
      return value;
    }
  }

  /** Closes the link to the server, from any thread. That is how JDBC tells a pool to evict it. */
  synchronized void abort() {
    if (!isAborted && !isGivenBack) {
      isAborted = succeeds(() -> connection.abort(AT_ONCE));
    }
  }

  /** Never fails, since the statements have had their answers. */
  void giveBack(boolean isBroken) {
    // Otherwise an abort would make a lazy proxy wait for the pool again.
    if (isTouched) {
      if (isBroken || cameInTransaction || !succeeds(this::restore)) {
        evict();
      }
    }
    synchronized (this) {
      isGivenBack = true;
    }
    succeeds(connection::close);
  }

  private void restore() throws SQLException {
    if (oldAutoCommit != null) {
      connection.setAutoCommit(oldAutoCommit);
    }
    if (oldTimeoutMillis != null) {
      connection.setNetworkTimeout(AT_ONCE, oldTimeoutMillis);
    }
  }

  private synchronized void evict() {
    abort();
    // It will be used again, so at least it must hold no lock.
    if (!isAborted && succeeds(this::rollBack)) {
      succeeds(this::restore);
    }
  }

  private static boolean succeeds(DriverCall call) {
    try {
      call.run();
      return true;
    } catch (Throwable failure) {
      return false;
    }
  }

  private interface DriverCall {
    void run() throws SQLException;
  }
}
