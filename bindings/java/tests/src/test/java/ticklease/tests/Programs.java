package ticklease.tests;

import com.zaxxer.hikari.HikariDataSource;
import java.io.File;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import ticklease.Client;
import ticklease.ClientOptions;
import ticklease.JobOptions;
import ticklease.Lease;
import ticklease.LeaseOptions;
import ticklease.Ledger;
import ticklease.Ticklease;
import ticklease.Verdict;
import ticklease.Work;

/** The programs of {@link ProcessTest} and {@link PoolTest}. */
public final class Programs {
  private Programs() {}

  /** Uses a loop, an election, a lease and a sweep, and closes nothing. */
  public static final class Careless {
    private Careless() {}

    public static void main(String[] args) throws Exception {
      Client client =
          Ticklease.connect(
              "sqlite://" + Path.of("store.db").toAbsolutePath(), UUID.randomUUID().toString());
      CountDownLatch working = new CountDownLatch(2);
      Work<Lease, InterruptedException> work =
          lease -> {
            working.countDown();
            new CountDownLatch(1).await();
          };
      client.job("j", JobOptions.every(Duration.ofDays(3000)).runOnStart(true)).start(work);
      client.election("e").start(work);
      Lease lease = client.acquire("k");
      lease.saveCheckpoint(new byte[4096]);
      lease.whenLost();
      Ledger ledger = client.ledger("l");
      ledger.put("t", new byte[1]);
      ledger.sweep(target -> Verdict.gone());
      working.await();
      System.out.println("held: " + lease.isHeld());
    }
  }

  /** Only loads the library. */
  public static final class Version {
    private Version() {}

    public static void main(String[] args) {
      System.out.println(Ticklease.version());
    }
  }

  /** Has only a pool, and leaves its lease to a shutdown hook: JDBC-URL USER NAMESPACE. */
  public static final class Pooled {
    private static Lease lease;

    private Pooled() {}

    public static void main(String[] args) {
      HikariDataSource pool = new HikariDataSource();
      pool.setJdbcUrl(args[0]);
      pool.setUsername(args[1]);
      pool.setMaximumPoolSize(1);
      ClientOptions options = ClientOptions.defaults().timeout(Duration.ofSeconds(60));
      Client client = Ticklease.connectPool(pool, options.namespace(args[2]));
      Runtime.getRuntime().addShutdownHook(new Thread(client::close));
      lease = client.acquire("k", LeaseOptions.defaults().ttl(Duration.ofHours(1)));
      lease.saveCheckpoint(new byte[1]);
    }
  }

  /** Compares the process's signal handlers before and after using the library. */
  public static final class Signals {
    private Signals() {}

    public static void main(String[] args) throws Exception {
      List<String> before = handlers();
      Careless.main(args);
      List<String> after = handlers();
      System.out.println(
          before.equals(after) ? "unchanged: " + before.size() : before + " became " + after);
    }

    private static List<String> handlers() {
      com.sun.jna.Function sigaction = com.sun.jna.Function.getFunction("c", "sigaction");
      List<String> handlers = new ArrayList<>();
      for (int signal = 1; signal < 32; signal++) {
        long[] action = new long[32];
        if (sigaction.invokeInt(new Object[] {signal, null, action}) == 0) {
          handlers.add(signal + ":" + Long.toHexString(action[0]));
        }
      }
      return handlers;
    }
  }

  /** Runs {@link Careless} in two class loaders that share no class of the binding or of JNA. */
  public static final class Loaders {
    private Loaders() {}

    public static void main(String[] args) throws Exception {
      List<java.net.URL> path = new ArrayList<>();
      for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
        path.add(Path.of(entry).toUri().toURL());
      }
      for (int round = 0; round < 2; round++) {
        new URLClassLoader(path.toArray(java.net.URL[]::new), ClassLoader.getPlatformClassLoader())
            .loadClass(Careless.class.getName())
            .getMethod("main", String[].class)
            .invoke(null, (Object) args);
      }
    }
  }

  /** Closes its client, and waits until the binding has no thread left. */
  public static final class Tidy {
    /** It is never collected, and neither is the native object behind it. */
    private static final LeaseOptions OPTIONS = LeaseOptions.defaults().label("constant");

    private Tidy() {}

    public static void main(String[] args) throws InterruptedException {
      Set<Thread> before = Thread.getAllStackTraces().keySet();
      try (Client client = Ticklease.connect("memory://", "tidy")) {
        client.election("e").start(Lease::waitStopping);
        client.acquire("k", OPTIONS).whenLost();
      }
      while (Thread.getAllStackTraces().keySet().stream()
          .anyMatch(
              it -> !before.contains(it) && !it.getName().matches("JNA Cleaner|process reaper"))) {
        Thread.sleep(200);
      }
      try (Client client = Ticklease.connect("memory://", "tidy")) {
        System.out.println("held: " + client.acquire("k").isHeld());
      }
    }
  }
}
