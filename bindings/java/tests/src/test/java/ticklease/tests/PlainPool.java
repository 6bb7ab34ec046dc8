package ticklease.tests;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import javax.sql.DataSource;
import org.postgresql.util.PSQLWarning;
import org.springframework.jdbc.datasource.AbstractDataSource;

/** A pool of one real connection. Unlike HikariCP it resets nothing, and so hides nothing. */
final class PlainPool extends AbstractDataSource implements AutoCloseable {
  /** The server's warnings, which it also logs. */
  final List<String> warnings = new CopyOnWriteArrayList<>();

  /** Sees the name of each method that is called on a connection or a statement, and may throw. */
  volatile Hook before = method -> {};

  private final DataSource driver;
  private final Semaphore free = new Semaphore(1);
  private volatile Connection connection;

  interface Hook {
    void accept(String method) throws Throwable;
  }

  PlainPool(DataSource driver) throws SQLException {
    this.driver = driver;
    connection = driver.getConnection();
  }

  boolean isFree() {
    return free.availablePermits() == 1;
  }

  @Override
  public Connection getConnection() throws SQLException {
    free.acquireUninterruptibly();
    if (connection.isClosed()) {
      connection = driver.getConnection();
    }
    return proxy(Connection.class, (self, method, arguments) -> onConnection(method, arguments));
  }

  @Override
  public Connection getConnection(String user, String password) throws SQLException {
    throw new SQLException("it has one user");
  }

  private Object onConnection(Method method, Object[] arguments) throws Throwable {
    if (method.getName().equals("close")) {
      if (!connection.isClosed()) {
        note(connection.getWarnings());
        connection.clearWarnings();
      }
      free.release();
      return null;
    }
    Object result = call(connection, method, arguments);
    if (!method.getName().equals("createStatement")) {
      return result;
    }
    Statement statement = (Statement) result;
    return proxy(
        Statement.class,
        (self, called, given) -> {
          Object answer = call(statement, called, given);
          if (called.getName().startsWith("execute")) {
            note(statement.getWarnings());
          }
          return answer;
        });
  }

  private Object call(Object target, Method method, Object[] arguments) throws Throwable {
    before.accept(method.getName());
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException failure) {
      throw failure.getCause();
    }
  }

  private void note(SQLWarning first) {
    for (SQLWarning warning = first; warning != null; warning = warning.getNextWarning()) {
      if (((PSQLWarning) warning).getServerErrorMessage().getSeverity().equals("WARNING")) {
        warnings.add(warning.getMessage());
      }
    }
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    ClassLoader loader = PlainPool.class.getClassLoader();
    return type.cast(Proxy.newProxyInstance(loader, new Class<?>[] {type}, handler));
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
