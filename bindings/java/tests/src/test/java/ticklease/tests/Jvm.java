package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.LIMIT;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A child JVM, on this one's class path unless the arguments give another. */
final class Jvm implements AutoCloseable {
  static final String CLASS_PATH = System.getProperty("java.class.path");

  private final Process process;
  private final Path log;

  private Jvm(Process process, Path log) {
    this.process = process;
    this.log = log;
  }

  static Jvm start(Path folder, Map<String, String> environment, String... arguments)
      throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of(
            "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", CLASS_PATH));
    command.addAll(List.of(arguments));
    Path log = Files.createTempFile(folder, "output", ".log");
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().putAll(environment);
    return new Jvm(builder.redirectErrorStream(true).redirectOutput(log.toFile()).start(), log);
  }

  /** The output of a program that must succeed. */
  static String run(Path folder, String... arguments) throws Exception {
    try (Jvm jvm = start(folder, Map.of(), arguments)) {
      assertEquals(0, jvm.status(), jvm.output());
      return jvm.output();
    }
  }

  Process process() {
    return process;
  }

  int status() throws Exception {
    assertTrue(
        process.waitFor(LIMIT.toSeconds(), TimeUnit.SECONDS), "it did not exit: " + output());
    return process.exitValue();
  }

  String output() throws IOException {
    return Files.readString(log);
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
