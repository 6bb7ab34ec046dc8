package ticklease.spring.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.spring.tests.Support.BOOT;
import static ticklease.spring.tests.Support.CHECKOUT;
import static ticklease.spring.tests.Support.assertHas;

import java.io.InputStream;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.json.JsonParserFactory;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import ticklease.Client;
import ticklease.Ticklease;
import ticklease.spring.OncePerTick;

/** Which store the client has, and what the start does about one that is wrong. */
class ClientTest extends Applications {
  @Test
  void the_tests_run_on_the_version_of_boot_that_was_asked_for() {
    assertTrue(SpringBootVersion.getVersion().startsWith(BOOT + "."));
  }

  @Test
  void the_namespace_is_the_applications_name_unless_one_is_set() {
    assertEquals("shop", client("spring.application.name=shop").namespace());
    Client client =
        client("spring.application.name=shop", "ticklease.namespace=eu", "ticklease.owner=pod-1");
    assertEquals(List.of("eu", "pod-1"), List.of(client.namespace(), client.owner()));
  }

  @Test
  void a_data_source_for_another_database_fails_the_start_unless_it_is_lazy() {
    assertHas(
        refusal("ticklease.url=", "ticklease.timeout=2m"),
        "DataSource",
        "PostgreSQL",
        "set ticklease.url");
    assertTrue(start("ticklease.url=", "ticklease.lazy=true").isActive());
  }

  @Test
  void with_no_url_and_no_one_data_source_the_start_says_what_to_set() {
    DataSource one = new DriverManagerDataSource("jdbc:h2:mem:one") {};
    DataSource other = new DriverManagerDataSource("jdbc:h2:mem:other") {};
    assertHas(refusal("ticklease.url=", one, other), "has no store", "@Primary");
  }

  @Test
  void a_bad_url_or_concurrency_fails_the_start() {
    assertHas(refusal("ticklease.url=nonsense://x"), "unknown URL scheme");
    assertHas(refusal(ScheduleTest.Nightly.class, "ticklease.concurrency=0"), "concurrency is 0");
  }

  @Test
  @Tag("postgres")
  void the_login_and_the_schema_are_those_of_the_properties(@TempDir Path folder) throws Exception {
    try (Database database = new Database(folder)) {
      String password = Files.readString(database.passwordFile).strip();
      String patience = "ticklease.timeout=2m";
      String pool = "spring.datasource.url=" + database.jdbcUrl();
      String poolUser = "spring.datasource.username=" + database.name;
      assertHas(
          refusal("ticklease.url=", patience, pool, poolUser, "spring.datasource.password=wrong"),
          "password authentication failed");
      start(
              "ticklease.url=",
              patience,
              pool,
              poolUser,
              "spring.datasource.password=" + password,
              "ticklease.schema=jobs")
          .close();
      assertEquals(
          List.of("jobs"),
          database.sql.queryForList(
              "select schemaname::text from pg_tables where tablename = 'ticklease_entries'",
              String.class));

      String url = "ticklease.url=" + database.url();
      String user = "ticklease.user=" + database.name;
      assertHas(
          refusal(url, patience, user, "ticklease.password=wrong"),
          "ticklease.url",
          "password authentication failed");
      assertEquals(
          List.of(),
          client(url, patience, user, "ticklease.password-file=" + database.passwordFile).jobs(""));
    }
  }

  @Test
  void the_applications_own_client_runs_the_jobs() {
    try (Client own = Ticklease.connect(url, "own")) {
      assertSame(own, client(own, ScheduleTest.Nightly.class, "ticklease.url="));
      own.advance(Duration.ofMinutes(181));
      assertEquals(1, own.history("nightly").size());
    }
  }

  @Test
  void the_metadata_describes_each_property_of_the_manual() throws Exception {
    URL jar = OncePerTick.class.getProtectionDomain().getCodeSource().getLocation();
    URL file = URI.create("jar:" + jar + "!/META-INF/spring-configuration-metadata.json").toURL();
    List<String> described = new ArrayList<>();
    try (InputStream json = file.openStream()) {
      Map<String, Object> metadata =
          JsonParserFactory.getJsonParser().parseMap(new String(json.readAllBytes(), UTF_8));
      for (Object item : (List<?>) metadata.get("properties")) {
        if (item instanceof Map<?, ?> property && property.get("description") != null) {
          described.add((String) property.get("name"));
        }
      }
    }
    String page = Files.readString(CHECKOUT.resolve("docs/spring-boot.md"));
    Stream<String> listed =
        page.substring(page.indexOf("| `url`"), page.indexOf("On the `DataSource`"))
            .strip()
            .lines()
            .flatMap(row -> Stream.of(row.split("\\|")[1].split(",")))
            .map(name -> "ticklease." + name.replace("`", "").strip());
    assertEquals(
        Stream.concat(listed, Stream.of("management.health.ticklease.enabled")).sorted().toList(),
        described.stream()
            .filter(name -> !name.startsWith("management.endpoint."))
            .sorted()
            .toList());
  }
}
