package ticklease.spring.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static ticklease.spring.tests.Support.until;

import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringApplication;
import org.springframework.scheduling.annotation.Scheduled;
import ticklease.spring.OncePerTick;

/** An application with no web server, pool, Actuator or meters, in a JVM of its own. */
class BareTest {
  private static final Pattern ABSENT =
      Pattern.compile(
          "actuator|health|micrometer-(core|metrics|registry|jakarta)|boot-micrometer|prometheus|web|tomcat|servlet|jdbc|Hikari|h2-");

  static class Main {
    private static volatile Thread main;

    public static void main(String[] arguments) {
      main = Thread.currentThread();
      SpringApplication.run(new Class<?>[] {Applications.Boot.class, Main.class}, arguments);
    }

    @Scheduled(fixedRate = 200)
    @OncePerTick
    void run() {
      System.out.println(main.isAlive() ? "too early" : "ran");
    }
  }

  @Test
  void it_stays_alive_and_runs_its_job_until_a_signal(@TempDir Path folder) throws Exception {
    String path =
        Stream.of(System.getProperty("java.class.path").split(":"))
            .filter(entry -> !ABSENT.matcher(Path.of(entry).getFileName().toString()).find())
            .collect(Collectors.joining(":"));
    Replica bare =
        Replica.java(
            "bare",
            folder,
            "-cp",
            path,
            Main.class.getName(),
            "--ticklease.url=memory://",
            "--spring.main.register-shutdown-hook=true");
    try {
      until(
          "it has run",
          () -> bare.output().contains("ran\nran\nran\n") || !bare.process().isAlive());
      bare.process().destroy();
      assertEquals(143, bare.exitStatus(), bare.output());
    } finally {
      bare.process().destroyForcibly();
    }
  }
}
