package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static ticklease.tests.Support.unique;
import static ticklease.tests.Support.until;

import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.core.LockAssert;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
import ticklease.Client;
import ticklease.Run;
import ticklease.Ticklease;

/**
 * The classes of docs/recipes/java.md that need no Boot, in two applications that tick each second.
 */
@Execution(ExecutionMode.SAME_THREAD)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public class SpringTest {
  private static final String IMPORTS =
      """
      import java.time.*;
      import javax.sql.DataSource;
      import net.javacrumbs.shedlock.core.*;
      import net.javacrumbs.shedlock.spring.annotation.*;
      import org.springframework.beans.factory.annotation.*;
      import org.springframework.context.SmartLifecycle;
      import org.springframework.context.annotation.*;
      import org.springframework.scheduling.annotation.*;
      import org.springframework.stereotype.*;
      import ticklease.*;
      import ticklease.shedlock.*;
      import ticklease.tests.SpringTest.Invoices;
      """;

  private final String namespace = unique();
  private URLClassLoader loader;

  /** The application's own service. */
  public interface Invoices {
    void send();
  }

  @BeforeAll
  void compile(@TempDir Path folder) throws IOException {
    Stream<String> sources =
        Manual.blocks("docs/recipes/java.md").stream()
            .filter(block -> !block.contains("@OncePerTick"))
            .map(block -> block.replace("billing", namespace))
            .map(block -> IMPORTS + block.replace("0 0 3 * * *", "* * * * * *"));
    loader = Manual.compile(folder, sources.toList());
  }

  @AfterAll
  void close() throws IOException {
    loader.close();
  }

  private AnnotationConfigApplicationContext application(
      String url, Invoices invoices, String... classes) throws ClassNotFoundException {
    AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
    context.setClassLoader(loader);
    context
        .getEnvironment()
        .getPropertySources()
        .addFirst(new MapPropertySource("test", Map.of("ticklease.url", url)));
    context.registerBean(Invoices.class, () -> invoices);
    if (url.startsWith("postgres")) {
      context.registerBean(DataSource.class, SpringTest::pool);
      context.register(loader.loadClass("TickleaseConfiguration"));
    } else {
      context.register(loader.loadClass("TickleaseUrlConfiguration"));
    }
    for (String name : classes) {
      context.register(loader.loadClass(name));
    }
    context.refresh();
    return context;
  }

  private static DataSource pool() {
    HikariDataSource pool = new HikariDataSource();
    pool.setDataSource(Postgres.server());
    pool.setMaximumPoolSize(2);
    return pool;
  }

  /** Runs two applications, and checks that each run is a tick of its own. */
  private void assertRunsOncePerTick(String url) throws Exception {
    List<Instant> ticks = new CopyOnWriteArrayList<>();
    try (Client observer = Ticklease.connect(url, namespace)) {
      Invoices invoices =
          () -> {
            Run run = observer.jobStatus("invoices").orElseThrow().lastRun().orElseThrow();
            ticks.add(run.tick());
          };
      try (var first = application(url, invoices, "InvoiceJob");
          var second = application(url, invoices, "InvoiceJob")) {
        assertNotSame(first.getBean(Client.class), second.getBean(Client.class));
        int before = ticks.size();
        until("three more have run", () -> ticks.size() >= before + 3);
      }
      assertEquals(ticks.size(), Set.copyOf(ticks).size(), ticks::toString);
    }
  }

  @Test
  void a_beans_loop_runs_each_tick_once() throws Exception {
    assertRunsOncePerTick("memory://" + unique());
  }

  @Test
  @Tag("postgres")
  void through_the_applications_pool_a_beans_loop_runs_each_tick_once() throws Exception {
    assertRunsOncePerTick(Postgres.url());
  }

  @Test
  void the_swapped_bean_locks_an_unchanged_method() throws Exception {
    String url = "memory://" + unique();
    AtomicInteger runs = new AtomicInteger();
    Invoices invoices =
        () -> {
          LockAssert.assertLocked();
          runs.incrementAndGet();
        };
    try (var first = application(url, invoices, "ShedLockConfiguration", "LockedInvoiceJob");
        var second = application(url, invoices, "ShedLockConfiguration", "LockedInvoiceJob")) {
      Client one = first.getBean(Client.class);
      Client other = second.getBean(Client.class);
      until(
          "lockAtLeastFor has refused both",
          () -> one.metrics().skipsBusy() > 0 && other.metrics().skipsBusy() > 0 && runs.get() > 0);
      assertEquals(1, runs.get());
    }
  }
}
