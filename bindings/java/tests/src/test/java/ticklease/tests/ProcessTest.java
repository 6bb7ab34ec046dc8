package ticklease.tests;

import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.until;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import ticklease.Client;
import ticklease.Ticklease;
import ticklease.shedlock.TickleaseLockProvider;

class ProcessTest {
  private static final String CARELESS = Programs.Careless.class.getName();

  @TempDir Path folder;

  private String failureOf(String... arguments) throws Exception {
    try (Jvm jvm = Jvm.start(folder, Map.of(), arguments)) {
      assertEquals(1, jvm.status(), jvm.output());
      assertTrue(jvm.output().contains("TickleaseException"), jvm.output());
      return jvm.output();
    }
  }

  private static JarFile jar(Class<?> inIt) throws Exception {
    return new JarFile(new File(inIt.getProtectionDomain().getCodeSource().getLocation().toURI()));
  }

  @Test
  void the_jvm_exits_when_main_returns_without_closing_and_no_file_is_left() throws Exception {
    Path temp = Files.createDirectory(folder.resolve("temp"));
    assertTrue(Jvm.run(folder, "-Djna.tmpdir=" + temp, CARELESS).contains("held: true"));
    assertArrayEquals(new String[0], temp.toFile().list());
  }

  @Test
  void checked_jni_finds_no_fault_and_the_signal_handlers_are_unchanged() throws Exception {
    String output = Jvm.run(folder, "-Xcheck:jni", Programs.Signals.class.getName());
    assertTrue(output.contains("unchanged: 31"), output);
    assertFalse(output.contains("handler modified") || output.contains("at ticklease.Abi"), output);
  }

  @Test
  void a_program_that_has_a_url_compiles_and_runs_without_java_sql() throws Exception {
    String program =
        String.join(
            "\n",
            "public class Plain {",
            "  public static void main(String[] args) {",
            "    try (ticklease.Client client = ticklease.Ticklease.connect(\"memory://\", \"n\")) {",
            "      System.out.println(\"held: \" + client.acquire(\"k\").isHeld());",
            "    }",
            "  }",
            "}");
    String modules = "--limit-modules=java.base,java.logging";
    Manual.compile(folder, List.of(program), modules).close();
    String path = Jvm.CLASS_PATH + File.pathSeparator + folder;
    assertTrue(Jvm.run(folder, modules, "-cp", path, "Plain").contains("held: true"));
  }

  @Test
  void two_child_class_loaders_each_work() throws Exception {
    String output = Jvm.run(folder, Programs.Loaders.class.getName());
    assertEquals(2, output.lines().filter("held: true"::equals).count(), output);
  }

  @Test
  void the_threads_end_after_a_close_and_start_again() throws Exception {
    assertTrue(Jvm.run(folder, Programs.Tidy.class.getName()).contains("held: true"));
  }

  @Test
  void no_thread_keeps_the_class_loader_of_an_application_that_has_closed_its_client()
      throws Exception {
    assertTrue(Jvm.run(folder, Hosts.Container.class.getName()).contains("collected"));
  }

  @Test
  void a_logger_that_throws_errors_fails_no_call_and_ends_no_thread() throws Exception {
    assertEquals("closed", Jvm.run(folder, Hosts.BrokenLogger.class.getName()).strip());
  }

  @Test
  void the_jvm_exits_cleanly_while_daemon_threads_are_in_calls() throws Exception {
    for (String way : List.of("return", "exit")) {
      String output = Jvm.run(folder, Hosts.Exiting.class.getName(), way);
      assertFalse(output.contains("Exception") || output.contains("SEVERE"), output);
    }
  }

  @Test
  void a_temp_folder_that_cannot_be_used_names_a_setting_that_works() throws Exception {
    // Not even root can make a folder under a file.
    Path unusable = Files.createFile(folder.resolve("file")).resolve("temp");
    String advice = failureOf("-Djna.tmpdir=" + unusable, CARELESS);
    Matcher setting = Pattern.compile("(-D[a-z.]+=)FOLDER").matcher(advice);
    assertTrue(setting.find(), advice);
    Jvm.run(folder, "-Djna.tmpdir=" + unusable, setting.group(1) + folder, CARELESS);
  }

  @Test
  void a_system_property_names_the_library() throws Exception {
    Path library = folder.resolve("elsewhere.so");
    String setting = "-Dticklease.library=" + library;
    assertTrue(failureOf(setting, CARELESS).contains(library.toString()));
    Files.writeString(library, "not a library");
    assertTrue(failureOf(setting, CARELESS).contains(library.toString()));
    try (JarFile jar = jar(Client.class)) {
      JarEntry entry =
          jar.stream()
              .filter(it -> it.getName().contains("/libticklease."))
              .findAny()
              .orElseThrow();
      Files.copy(jar.getInputStream(entry), library, StandardCopyOption.REPLACE_EXISTING);
    }
    Jvm.run(folder, setting, CARELESS);
  }

  @Test
  void a_platform_that_the_jar_lacks_is_named_with_those_that_it_has() throws Exception {
    String has = "It has: (linux-\\w+-(gnu|musl)|macos-\\w+)\\. ";
    assertLinesMatch(
        List.of(".* no native library for linux-sparc-(gnu|musl)\\. " + has + ".*=FILE.*", ">>>>"),
        failureOf("-Dos.name=Linux", "-Dos.arch=sparc", Programs.Version.class.getName())
            .lines()
            .collect(toList()));
    assertLinesMatch(
        List.of(".* for windows-x86_64\\. " + has + "Windows is not supported", ">>>>"),
        failureOf("-Dos.name=Windows 11", "-Dos.arch=amd64", Programs.Version.class.getName())
            .lines()
            .collect(toList()));
  }

  @Test
  void the_jars_have_their_licences_and_names() throws Exception {
    for (Class<?> inIt : List.of(Client.class, TickleaseLockProvider.class)) {
      try (JarFile jar = jar(inIt)) {
        assertNotNull(jar.getEntry("META-INF/LICENSE-MIT"));
        assertNotNull(jar.getEntry("META-INF/LICENSE-APACHE"));
        Attributes manifest = jar.getManifest().getMainAttributes();
        assertEquals(inIt.getPackageName(), manifest.getValue("Automatic-Module-Name"));
        assertEquals(Ticklease.version(), manifest.getValue("Implementation-Version"));
      }
    }
  }

  @Test
  void a_replica_takes_over_the_checkpoint_of_one_that_was_killed() throws Exception {
    Map<String, String> store =
        Map.of(
            "TICKLEASE_URL", "sqlite://" + folder.resolve("store.db"), "TICKLEASE_NAMESPACE", "n");
    Path hang = Files.createFile(folder.resolve("hang-java"));
    Path ticks = folder.resolve("ticks");
    try (Jvm first = Jvm.start(folder, store, Replica.class.getName())) {
      until(
          "it hangs",
          () -> Files.exists(folder.resolve("hanging-java")) || !first.process().isAlive());
    }
    Files.delete(hang);
    try (Jvm second = Jvm.start(folder, store, Replica.class.getName())) {
      until("it has run", () -> Files.readAllLines(ticks).size() >= 2);
      second.process().destroy();
      assertEquals(143, second.status(), second.output());
    }
    assertLinesMatch(
        List.of("java \\d+ 1", "java \\d+ 2"), Files.readAllLines(ticks).subList(0, 2));
  }
}
