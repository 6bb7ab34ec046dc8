package ticklease.tests;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.FileHandler;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import ticklease.Client;
import ticklease.JobOptions;
import ticklease.Lease;
import ticklease.Tick;
import ticklease.Ticklease;

/** The programs of {@link ExitLogTest}, which log as the JVM ends. */
public final class Exits {
  static final int TICKS = 40;

  private static final Logger LOGGER = Logger.getLogger("ticklease");
  private static final JobOptions ONCE = JobOptions.every(Duration.ofDays(3000));

  private Exits() {}

  private static Client connect() {
    return Ticklease.connect("memory://", "n");
  }

  /** Each is one record at INFO and, if it fails, one warning. */
  private static void runTicks(Client client, boolean fail) {
    for (int index = 0; index < TICKS; index++) {
      Tick tick = client.job("job-" + index, ONCE).tryTick().get();
      if (fail) {
        tick.finish("disk full");
      } else {
        tick.finish();
      }
    }
  }

  /** Runs it in a shutdown hook, once java.util.logging has removed its handlers. */
  private static void afterReset(Runnable body) {
    Logger root = Logger.getLogger("");
    root.getHandlers();
    Runnable hook =
        () -> {
          while (root.getHandlers().length + LOGGER.getHandlers().length > 0) {
            LockSupport.parkNanos(1_000_000);
          }
          body.run();
        };
    Runtime.getRuntime().addShutdownHook(new Thread(hook));
  }

  private static void logOnlyTo(Handler handler) {
    LOGGER.setUseParentHandlers(false);
    LOGGER.addHandler(handler);
  }

  /** Like a bridge to another framework, which prints each record after a step of its own. */
  private static final class Bridge extends Handler {
    private final Runnable step;

    Bridge(Runnable step) {
      this.step = step;
    }

    @Override
    public void publish(LogRecord record) {
      step.run();
      System.out.println("bridged " + record.getLevel() + " " + record.getMessage());
    }

    @Override
    public void flush() {}

    @Override
    public void close() {}
  }

  private static Handler slowBridge() {
    return new Bridge(() -> LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10)));
  }

  /** A hook closes the client, and the work then fails. It logs to: console, file or nowhere. */
  public static final class FailsOnStop {
    private FailsOnStop() {}

    public static void main(String[] args) throws Exception {
      if (args[0].equals("file")) {
        logOnlyTo(new FileHandler("app.log"));
      } else if (args[0].equals("nowhere")) {
        LOGGER.setLevel(Level.OFF);
      }
      Client client = connect();
      CountDownLatch working = new CountDownLatch(1);
      client
          .job("j", ONCE.runOnStart(true))
          .start(
              (Lease tick) -> {
                working.countDown();
                tick.waitStopping();
                throw new IOException("disk full");
              });
      working.await();
      afterReset(client::close);
    }
  }

  /** Runs ticks faster than its logger writes, and ends by: return, exit, halt or hook. */
  public static final class Backlog {
    private Backlog() {}

    public static void main(String[] args) {
      logOnlyTo(slowBridge());
      Client client = connect();
      if (args[0].equals("hook")) {
        afterReset(() -> runTicks(client, false));
        return;
      }
      runTicks(client, false);
      if (args[0].equals("exit")) {
        System.exit(0);
      } else if (args[0].equals("halt")) {
        client.close();
        Runtime.getRuntime().halt(0);
      }
    }
  }

  /** Returns in a burst of warnings, with its client open. */
  public static final class Burst {
    private Burst() {}

    public static void main(String[] args) {
      logOnlyTo(new Bridge(() -> {}));
      runTicks(connect(), true);
    }
  }

  /** First connects in a hook. */
  public static final class Late {
    private Late() {}

    public static void main(String[] args) {
      afterReset(() -> runTicks(connect(), false));
    }
  }

  /** Returns while its logger hangs. */
  public static final class HungLogger {
    private HungLogger() {}

    public static void main(String[] args) throws InterruptedException {
      CountDownLatch hanging = new CountDownLatch(1);
      logOnlyTo(
          new Bridge(
              () -> {
                hanging.countDown();
                while (true) {
                  LockSupport.park();
                }
              }));
      runTicks(connect(), false);
      hanging.await();
      System.out.println("returning");
    }
  }
}
