package ticklease.spring.tests;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.spring.tests.Support.BOOT;
import static ticklease.spring.tests.Support.CHECKOUT;
import static ticklease.spring.tests.Support.LIMIT;
import static ticklease.spring.tests.Support.actuator;
import static ticklease.spring.tests.Support.until;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An application in a JVM of its own. */
record Replica(String name, Process process, Path log) {
  private static final Pattern STARTED =
      Pattern.compile("(?s)Tomcat started on port (\\d+).*Started Billing");

  /** The example's fat jar. */
  static Replica start(String name, Database database, Path folder) throws IOException {
    return java(
        name,
        folder,
        "-jar",
        CHECKOUT.resolve("target/java/spring-boot/boot" + BOOT + "/billing.jar").toString(),
        "--server.address=127.0.0.1",
        "--server.port=0",
        "--spring.datasource.url=" + database.jdbcUrl() + "&ApplicationName=" + name,
        "--spring.datasource.username=" + database.name,
        "--spring.datasource.hikari.maximum-pool-size=4",
        "--ticklease.owner=" + name,
        "--billing.password-file=" + database.passwordFile,
        "--billing.cron=*/2 * * * * *",
        "--billing.report-every=2s",
        "--billing.retry-delay=100ms",
        "--billing.grace=5m",
        "--billing.ttl=10s");
  }

  static Replica java(String name, Path folder, String... arguments) throws IOException {
    Path log = folder.resolve(name + ".log");
    Path java = Path.of(System.getProperty("java.home"), "bin", "java");
    ProcessBuilder builder =
        new ProcessBuilder(
            java.toString(), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData");
    builder.command().addAll(List.of(arguments));
    builder.directory(folder.toFile()).redirectErrorStream(true).redirectOutput(log.toFile());
    return new Replica(name, builder.start(), log);
  }

  String output() throws IOException {
    return Files.readString(log);
  }

  /** It waits until the replica has started. */
  String port() throws Exception {
    until(name + " has started", () -> STARTED.matcher(output()).find() || !process.isAlive());
    Matcher started = STARTED.matcher(output());
    assertTrue(started.find(), name + " did not start");
    return started.group(1);
  }

  void untilHealthIs(String status) throws Exception {
    String port = port();
    until(
        name + " is " + status,
        () -> actuator(port, "health/ticklease", null).body().contains("\"status\":\"" + status));
  }

  int exitStatus() throws InterruptedException {
    assertTrue(process.waitFor(LIMIT.toSeconds(), TimeUnit.SECONDS), name + " did not exit");
    return process.exitValue();
  }
}
