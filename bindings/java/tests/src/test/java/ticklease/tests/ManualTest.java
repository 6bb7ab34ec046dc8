package ticklease.tests;

import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static ticklease.tests.Support.ONCE;
import static ticklease.tests.Support.until;

import java.io.File;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import ticklease.Client;
import ticklease.Job;
import ticklease.Ticklease;

class ManualTest {
  /** What the fragments of docs/java.md take for granted. */
  private static final String SURROUNDINGS =
      String.join(
          "\n",
          "import com.fasterxml.jackson.databind.ObjectMapper;",
          "import java.nio.*;",
          "import java.time.*;",
          "import java.util.*;",
          "import javax.sql.DataSource;",
          "import ticklease.*;",
          "import static org.junit.jupiter.api.Assertions.*;",
          "public class Fragments {",
          "  static void cleanUp(Instant at) {}",
          "  static void compact(String tenant) {}",
          "  static void repair(long fence) {}",
          "  static void charge(Instant at, int page) {}",
          "  static void migrate() {}",
          "  static void serve() {}",
          "  static void awaitShutdown() {}",
          "  static void indexBatch(long fence) throws InterruptedException { Thread.sleep(10); }",
          "  static List<byte[]> listSessions(String target) { return List.of(); }",
          "  static final List<String> tenants = List.of(\"one\", \"two\");",
          "  %s",
          "}");

  @TempDir Path folder;

  @Test
  void the_first_program_runs_its_job_and_ends_on_a_signal() throws Exception {
    Manual.compile(folder, Manual.blocks("docs/java.md").subList(0, 1)).close();
    String path = Jvm.CLASS_PATH + File.pathSeparator + folder;
    try (Jvm jvm = Jvm.start(folder, Map.of(), "-cp", path, "Main", "memory://")) {
      until(
          "it has run", () -> jvm.output().contains("cleaning up for") || !jvm.process().isAlive());
      jvm.process().destroy();
      assertEquals(143, jvm.status(), jvm.output());
    }
  }

  @Test
  void every_fragment_compiles_and_runs() throws Exception {
    List<String> blocks = Manual.blocks("docs/java.md");
    run(
        blocks.stream().skip(1).filter(block -> !block.contains("dataSource")).collect(toList()),
        null);
  }

  @Test
  @Tag("postgres")
  void the_fragments_that_have_a_pool_run_on_postgres() throws Exception {
    List<String> blocks = Manual.blocks("docs/java.md");
    run(
        blocks.stream()
            .filter(block -> block.contains("dataSource"))
            .map(block -> block.replace("billing", Support.unique()))
            .collect(toList()),
        Postgres.server());
  }

  private void run(List<String> blocks, DataSource pool) throws Exception {
    assertFalse(blocks.isEmpty());
    StringBuilder methods = new StringBuilder();
    for (int index = 0; index < blocks.size(); index++) {
      String block = blocks.get(index).replace("Duration.ofMinutes(1)", "Duration.ofDays(3000)");
      String job = block.contains("Job job =") ? "unused" : "job";
      String client = block.contains("Client client =") ? "other" : "client";
      methods.append(
          String.format(
              "public static void run%d(Client %s, Job %s, DataSource dataSource) throws Exception {%n%s}%n",
              index, client, job, block));
    }
    try (URLClassLoader loader =
        Manual.compile(folder, List.of(String.format(SURROUNDINGS, methods)))) {
      for (int index = 0; index < blocks.size(); index++) {
        try (Client client = Ticklease.connect("memory://", "manual")) {
          loader
              .loadClass("Fragments")
              .getMethod("run" + index, Client.class, Job.class, DataSource.class)
              .invoke(null, client, client.job("given", ONCE), pool);
        }
      }
    }
  }
}
