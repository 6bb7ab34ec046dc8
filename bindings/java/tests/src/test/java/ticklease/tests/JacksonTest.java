package ticklease.tests;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.bytes;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;
import ticklease.Job;
import ticklease.Lease;
import ticklease.Ledger;
import ticklease.PauseOptions;
import ticklease.Verdict;

/** With a mapper as it comes: no module for {@code Optional} or {@code Instant}. */
class JacksonTest extends MovedTime {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private final Job job = a.job("j", HOURLY);

  private static JsonNode json(Object value) throws IOException {
    return MAPPER.readTree(MAPPER.writeValueAsString(value));
  }

  @Test
  void a_status_has_the_names_times_and_words_of_the_commands_json() throws IOException {
    job.tryRun(() -> {});
    job.pause(PauseOptions.defaults().reason("a \"migration\" <é>"));
    JsonNode status = json(Map.of("status", job.status())).get("status");
    assertEquals("j", status.get("name").textValue());
    assertEquals("paused", status.get("state").textValue());
    assertEquals("a \"migration\" <é>", status.at("/paused/reason").textValue());
    assertEquals("2027-01-01T00:00:00Z", status.at("/last_run/tick").textValue());
    assertEquals(1, status.at("/last_run/attempt").intValue());
    assertTrue(status.get("holder").isNull());
    assertEquals(status.get("last_run"), json(job.status().lastRun().orElseThrow()));
  }

  @Test
  void a_try_shows_its_runs_or_its_skip() throws IOException {
    assertEquals(
        "{\"runs\":1,\"skipped\":false,\"skip\":null}",
        MAPPER.writeValueAsString(job.tryRun(() -> {})));
    JsonNode skipped = json(job.tryRun(() -> {}));
    assertEquals("already_ran", skipped.at("/skip/reason").textValue());
    assertEquals("2027-01-01T01:00:00Z", skipped.at("/skip/next_at").textValue());
  }

  @Test
  void lists_pages_and_the_other_reports_are_written_too() throws IOException {
    job.tryRun(() -> {});
    assertEquals("success", json(job.history()).at("/0/outcome").textValue());
    assertEquals(1, json(a.metrics()).get("tick_grants").intValue());
    assertTrue(json(a.metrics()).at("/run_duration/sum_seconds").isNumber());
    assertTrue(json(job.trigger()).get("id").isTextual());
    try (Lease lease = a.acquire("k")) {
      JsonNode page = json(a.holdersPage("k", null, 5));
      assertEquals(lease.fence(), page.at("/items/0/fence").longValue());
      assertTrue(page.get("next").isNull());
    }
    Ledger ledger = a.ledger("l");
    ledger.put("t", bytes("id"));
    assertEquals(1, json(ledger.sweep(target -> Verdict.gone())).at("/0/deleted").intValue());
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_17)
  void jackson_3_writes_the_same() throws IOException {
    job.tryRun(() -> {});
    List<Object> reports = List.of(job.status(), job.tryRun(() -> {}), a.jobsPage("", null, 5));
    assertEquals(
        MAPPER.writeValueAsString(reports),
        new tools.jackson.databind.json.JsonMapper().writeValueAsString(reports));
  }

  @Test
  void a_program_without_jackson_compiles_with_no_warning_and_runs(@TempDir Path folder)
      throws Exception {
    String path =
        Stream.of(Jvm.CLASS_PATH.split(File.pathSeparator))
            .filter(entry -> new File(entry).getName().matches("(ticklease|jna|nanojson)-\\d.*"))
            .collect(joining(File.pathSeparator, "", File.pathSeparator + folder));
    String program =
        String.join(
            "\n",
            "import ticklease.*;",
            "public class Plain {",
            "  public static void main(String[] args) {",
            "    try (Client client = Ticklease.connect(\"memory://\", \"n\")) {",
            "      Job job = client.job(\"j\", JobOptions.every(java.time.Duration.ofDays(3000)));",
            "      job.tryRun(() -> {});",
            "      System.out.println(job.tryRun(() -> {}).skip().get().reason());",
            "      JobStatus status = client.jobsPage(\"\", null, 1).items().get(0);",
            "      System.out.println(status.name());",
            "    }",
            "  }",
            "}");
    Manual.compile(folder, List.of(program), "-cp", path).close();
    String output = Jvm.run(folder, "-cp", path, "Plain");
    assertTrue(output.lines().collect(toList()).containsAll(List.of("ALREADY_RAN", "j")), output);
  }
}
