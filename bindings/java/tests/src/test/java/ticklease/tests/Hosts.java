package ticklease.tests;

import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.logging.Level;
import java.util.logging.LogManager;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import ticklease.Client;
import ticklease.Job;
import ticklease.JobOptions;
import ticklease.Ticklease;
import ticklease.TickleaseException;

/** Programs of {@link ProcessTest} that are awkward hosts for the binding. */
public final class Hosts {
  private static final JobOptions OFTEN = JobOptions.every(Duration.ofMillis(100));

  private Hosts() {}

  /** Undeploys the application that was first to use the binding, while another goes on. */
  public static final class Container {
    private Container() {}

    public static void main(String[] args) throws Exception {
      Reference<ClassLoader> loader = deployAndUndeploy();
      while (loader.get() != null) {
        System.gc();
        Thread.sleep(200);
      }
      System.out.println("collected");
    }

    private static Reference<ClassLoader> deployAndUndeploy() throws Exception {
      Loader loader = new Loader();
      Callable<?> application = loader.application();
      FutureTask<?> start = new FutureTask<>(application);
      Thread thread = new Thread(start);
      thread.setContextClassLoader(loader);
      thread.start();
      AutoCloseable first = (AutoCloseable) start.get();
      Ticklease.connect("memory://", "other").job("j", OFTEN).start(tick -> {});
      first.close();
      return new WeakReference<>(loader);
    }
  }

  /** Has its own copy of {@link Application}, and shares the binding. */
  private static final class Loader extends ClassLoader {
    Callable<?> application() throws IOException, ReflectiveOperationException {
      String name = Application.class.getName();
      try (InputStream file = getResourceAsStream(name.replace('.', '/') + ".class")) {
        byte[] code = file.readAllBytes();
        return (Callable<?>) defineClass(name, code, 0, code.length).getConstructor().newInstance();
      }
    }
  }

  /** Connects, and runs a job. */
  public static final class Application implements Callable<Client> {
    private static final ThreadLocal<Object> CONTEXT = new InheritableThreadLocal<>();

    public Application() {}

    @Override
    public Client call() throws InterruptedException {
      CONTEXT.set(this);
      Client client = Ticklease.connect("memory://", "first");
      CountDownLatch ran = new CountDownLatch(1);
      client.job("j", JobOptions.every(Duration.ofMillis(100))).start(tick -> ran.countDown());
      ran.await();
      return client;
    }
  }

  /** Has a logger that throws errors, whatever it is asked, and counts the records all the same. */
  public static final class BrokenLogger extends Logger {
    private final Semaphore records = new Semaphore(0);

    private BrokenLogger() {
      super("ticklease", null);
    }

    @Override
    public boolean isLoggable(Level level) {
      if (level.intValue() < Level.WARNING.intValue()) {
        throw new NoClassDefFoundError("a filter");
      }
      return true;
    }

    @Override
    public void log(LogRecord record) {
      if (record.getMessage().contains("disk full")) {
        records.release();
      }
      throw new NoClassDefFoundError("an appender");
    }

    public static void main(String[] args) throws InterruptedException {
      BrokenLogger logger = new BrokenLogger();
      LogManager.getLogManager().addLogger(logger);
      try (Client client = Ticklease.connect("memory://", "n")) {
        client
            .job("j", OFTEN)
            .start(
                tick -> {
                  throw new IOException("disk full");
                });
        logger.records.acquire(3);
      }
      System.out.println("closed");
    }
  }

  /** Exits while daemon threads are in calls: by "return" or by "exit". */
  public static final class Exiting {
    private Exiting() {}

    public static void main(String[] args) throws InterruptedException {
      String url = "sqlite://" + Path.of("store.db").toAbsolutePath();
      Client client = Ticklease.connect(url, "n" + ProcessHandle.current().pid());
      Job job = client.job("j", OFTEN);
      List<Runnable> calls =
          List.of(
              () -> client.tryAcquire("k").close(),
              () -> client.acquire("k").close(),
              () -> job.tryRun(() -> {}),
              () -> Ticklease.connect(url, "other").close());
      CountDownLatch busy = new CountDownLatch(calls.size());
      for (Runnable call : calls) {
        Thread thread = new Thread(() -> repeat(call, busy));
        thread.setDaemon(true);
        thread.start();
      }
      busy.await();
      if (args[0].equals("exit")) {
        Runtime.getRuntime().addShutdownHook(new Thread(client::close));
        System.exit(0);
      }
    }

    private static void repeat(Runnable call, CountDownLatch busy) {
      for (int round = 0; ; round++) {
        try {
          call.run();
        } catch (TickleaseException closed) {
          Thread.yield();
        }
        if (round == 0) {
          busy.countDown();
        }
      }
    }
  }
}
