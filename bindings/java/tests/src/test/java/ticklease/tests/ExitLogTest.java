package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExitLogTest {
  @TempDir Path folder;

  private String run(Class<?> program, String argument) throws Exception {
    return Jvm.run(folder, "-Duser.language=en", program.getName(), argument);
  }

  private static void assertLines(long expected, String pattern, String output) {
    assertEquals(expected, output.lines().filter(line -> line.matches(pattern)).count(), output);
  }

  @ParameterizedTest
  @ValueSource(strings = {"console", "file"})
  void a_failure_during_shutdown_reaches_the_console_once_with_its_trace(String handler)
      throws Exception {
    String output = run(Exits.FailsOnStop.class, handler);
    assertLines(1, "WARNING: .*disk full.*", output);
    assertLines(1, "WARNING: the work of \"j\" threw", output);
    assertLines(1, "java.io.IOException: disk full", output);
  }

  @Test
  void a_logger_that_is_off_stays_off_during_shutdown() throws Exception {
    assertLines(0, ".*(granted|disk full|threw).*", run(Exits.FailsOnStop.class, "nowhere"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"return", "exit", "halt", "hook"})
  void a_slow_logger_gets_every_record_before_the_jvm_ends(String way) throws Exception {
    String output = run(Exits.Backlog.class, way);
    assertLines(Exits.TICKS, "bridged INFO .*job-.*", output);
    assertLines(0, "INFO: .*", output);
  }

  @Test
  void the_sum_of_a_burst_is_written_at_exit() throws Exception {
    String output = run(Exits.Burst.class, "");
    Matcher warning = Pattern.compile("bridged WARNING (?:(\\d+) more )?").matcher(output);
    int count =
        warning
            .results()
            .mapToInt(it -> it.group(1) == null ? 1 : Integer.parseInt(it.group(1)))
            .sum();
    assertEquals(Exits.TICKS, count, output);
  }

  @Test
  void a_client_that_connects_during_shutdown_logs_to_the_console() throws Exception {
    assertLines(Exits.TICKS, "INFO: .*job-.*", run(Exits.Late.class, ""));
  }

  @Test
  void a_logger_that_hangs_does_not_keep_the_jvm_from_exiting() throws Exception {
    assertLines(1, "returning", run(Exits.HungLogger.class, ""));
  }
}
