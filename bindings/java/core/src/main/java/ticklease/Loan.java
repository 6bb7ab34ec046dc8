package ticklease;

import java.sql.SQLException;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;

/** One request of the library for a connection, and the statements that it then sends. */
final class Loan {
  /** The driver's own timeout comes first. It bounds no write, and some drivers have none. */
  private static final long ABORT_DELAY_MILLIS = 1000;

  private final Handle handle;
  private final Handle cancel = new Handle(Abi.cancelNew());
  private final ScheduledExecutorService timer;
  private final Interrupter borrowing = new Interrupter();
  private volatile BorrowedConnection connection;

  Loan(long handle, ScheduledExecutorService timer) {
    this.handle = new Handle(handle);
    this.timer = timer;
  }

  /** Borrows a connection, runs the statements and gives it back, all on this thread. */
  void serve(DataSource source) {
    boolean isBroken = true;
    try {
      // The cast makes a very long timeout the longest that JDBC has.
      int timeoutMillis = (int) Math.ceil(Requests.loanTimeout(handle).call() * 1000);
      borrow(source, timeoutMillis);
      while (Requests.loanNext(handle).reply(cancel).get()) {
        runStatement(timeoutMillis);
      }
      isBroken = Requests.loanIsBroken(handle).call();
    } catch (Throwable failure) {
      fail(failure);
    } finally {
      if (connection != null) {
        connection.giveBack(isBroken);
      }
      free();
    }
  }

  /** Ends a loan that will not be served. */
  void refuse(Throwable cause) {
    fail(cause);
    free();
  }

  /** Ends the wait for a connection, if the pool heeds an interruption. */
  void stopBorrowing() {
    borrowing.interrupt();
  }

  /** Ends the statement that is running, or the wait for the next. It may block. */
  void abort() {
    Abi.cancelTrigger(cancel.number(), Abi.NONE);
    if (connection != null) {
      connection.abort();
    }
  }

  private void borrow(DataSource source, int timeoutMillis) throws SQLException {
    Future<?> limit = timer.schedule(this::stopBorrowing, timeoutMillis, TimeUnit.MILLISECONDS);
    borrowing.enter();
    try {
      connection = new BorrowedConnection(source.getConnection());
      // A lazy proxy waits for the pool only here.
      connection.prepare(timeoutMillis);
    } finally {
      borrowing.leave();
      limit.cancel(false);
    }
  }

  private void runStatement(int timeoutMillis) {
    Future<?> limit =
        timer.schedule(this::abort, timeoutMillis + ABORT_DELAY_MILLIS, TimeUnit.MILLISECONDS);
    try {
      String sql = Requests.loanStatement(handle).call();
      String value = connection.run(sql, Requests.loanWantsValue(handle).call());
      Requests.loanAnswer(handle, value).call();
    } catch (Throwable failure) {
      fail(failure);
    } finally {
      limit.cancel(false);
    }
  }

  private void fail(Throwable cause) {
    try {
      SqlFailure failure = new SqlFailure(cause);
      Requests.loanFail(handle, failure.sqlState(), failure.message()).call();
    } catch (Throwable unsaid) {
      // The library fails what has no answer when the loan goes on, or is freed.
      return;
    }
  }

  private void free() {
    handle.free();
    cancel.free();
  }
}
