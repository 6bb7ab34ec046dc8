package ticklease.spring.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static ticklease.spring.tests.Support.CHECKOUT;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import net.javacrumbs.shedlock.core.LockAssert;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.spring.annotation.EnableSchedulerLock;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.context.annotation.Bean;
import ticklease.Client;
import ticklease.HistoryEntry;

/** Each class of the manual that has the starter's annotation. */
public class ManualTest extends Applications {
  private static final String IMPORTS =
      """
      import java.nio.ByteBuffer;
      import net.javacrumbs.shedlock.spring.annotation.*;
      import org.springframework.scheduling.annotation.*;
      import org.springframework.stereotype.*;
      import ticklease.*;
      import ticklease.spring.*;
      import ticklease.spring.tests.ManualTest.Invoices;
      """;

  private static final Pattern BLOCK =
      Pattern.compile("(?ms)^```java\n(.*?public class (\\w+).*?)^```");

  @TempDir static Path folder;
  private static ClassLoader loader;

  /** The application's own service. */
  public class Invoices {
    public void charge(Instant night, int page) {
      log.add(night + " " + page);
    }

    public void send() {
      LockAssert.assertLocked();
      log.add("sent");
    }
  }

  /** Stands for the application's provider, where an old replica has every second night's lock. */
  @EnableSchedulerLock(defaultLockAtMostFor = "10m")
  static class OldLocks {
    private int asked;

    @Bean
    LockProvider provider() {
      return lock -> asked++ % 2 == 0 ? Optional.of(() -> {}) : Optional.empty();
    }
  }

  @BeforeAll
  static void compile() throws IOException {
    List<String> arguments = new ArrayList<>(List.of("-Xlint:all", "-Werror", "-proc:none"));
    arguments.addAll(
        List.of("-cp", System.getProperty("java.class.path"), "-d", folder.toString()));
    for (String page : List.of("docs/spring-boot.md", "docs/recipes/java.md")) {
      Matcher block = BLOCK.matcher(Files.readString(CHECKOUT.resolve(page)));
      while (block.find()) {
        if (block.group(1).contains("@OncePerTick")) {
          Path source = folder.resolve(block.group(2) + ".java");
          arguments.add(Files.writeString(source, IMPORTS + block.group(1)).toString());
        }
      }
    }
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    int status =
        ToolProvider.getSystemJavaCompiler()
            .run(null, errors, errors, arguments.toArray(String[]::new));
    assertEquals(0, status, errors.toString(UTF_8));
    loader = new URLClassLoader(new URL[] {folder.toUri().toURL()});
  }

  private Client runTwoDays(String name, Class<?> configuration) throws ClassNotFoundException {
    Thread thread = Thread.currentThread();
    ClassLoader before = thread.getContextClassLoader();
    thread.setContextClassLoader(loader);
    try {
      Client client = client(loader.loadClass(name), configuration, new Invoices());
      client.advance(Duration.ofDays(2));
      return client;
    } finally {
      thread.setContextClassLoader(before);
    }
  }

  private static List<String> outcomes(Client client, String job) {
    return client.history(job).stream().map(HistoryEntry::outcome).toList();
  }

  @Test
  void the_first_job_runs_each_night() throws Exception {
    Client client = runTwoDays("Cleanup", Scheduling.class);
    assertEquals(List.of("success", "success"), outcomes(client, "cleanup"));
  }

  @Test
  void the_billing_job_charges_each_page_of_each_night() throws Exception {
    runTwoDays("Billing", Scheduling.class);
    assertEquals(80, Set.copyOf(log.lines).size());
    assertEquals("2027-01-02T02:00:00Z 39", log.lines.get(79));
  }

  @Test
  void beside_shedlock_the_method_runs_only_with_its_lock_too() throws Exception {
    Client client = runTwoDays("MovingInvoiceJob", OldLocks.class);
    assertEquals(List.of("sent"), log.lines);
    assertEquals(List.of("success", "success"), outcomes(client, "send-invoices"));
  }
}
