package ticklease.spring.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.spring.tests.Support.LIMIT;
import static ticklease.spring.tests.Support.unique;
import static ticklease.spring.tests.Support.until;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.SmartLifecycle;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Scheduled;
import ticklease.Client;
import ticklease.Tick;
import ticklease.spring.OncePerTick;

/** The order of a shutdown. The store's time is real here, so that work can wait. */
class ShutdownTest extends Applications {
  private static final String REAL_TIME = "ticklease.url=memory://";

  /** Its stop comes before that of the jobs, and waits until their work has been told. */
  static class SlowToStop implements SmartLifecycle {
    final CountDownLatch told = new CountDownLatch(1);
    @Autowired Log log;

    @Override
    public void start() {}

    @Override
    public void stop() {
      try {
        log.add(told.await(LIMIT.toSeconds(), TimeUnit.SECONDS) ? "others stop" : "not told");
      } catch (InterruptedException interruption) {
        throw new IllegalStateException(interruption);
      }
    }

    @Override
    public boolean isRunning() {
      return true;
    }
  }

  static class Attentive {
    @Autowired Log log;
    @Autowired SlowToStop other;

    @Scheduled(fixedRateString = "3000d")
    @OncePerTick(runOnStart = true, grace = "1h", ttl = "1h")
    void run(Tick tick) {
      log.add("began");
      tick.waitStopping();
      log.add("told");
      other.told.countDown();
    }
  }

  @Test
  void work_is_told_before_anything_else_has_stopped() throws Exception {
    var application = start(Attentive.class, SlowToStop.class, REAL_TIME + unique());
    until("it runs", () -> !log.lines.isEmpty());
    application.close();
    assertEquals(List.of("began", "told", "others stop"), log.lines);
  }

  static class Deaf implements DisposableBean {
    @Autowired Log log;
    @Autowired JdbcTemplate database;

    @Scheduled(fixedRateString = "3000d")
    @OncePerTick(runOnStart = true, grace = "4s", ttl = "1h")
    void run() {
      log.add("began");
      try {
        new CountDownLatch(1).await();
      } catch (InterruptedException afterTheGrace) {
        log.add(database.queryForObject("select 'used the pool'", String.class));
      }
    }

    @Override
    public void destroy() {
      log.add("destroyed");
    }
  }

  @Test
  void work_is_interrupted_after_a_grace_that_outlasts_springs_patience_and_keeps_its_pool()
      throws Exception {
    var application =
        start(Deaf.class, REAL_TIME + unique(), "spring.lifecycle.timeout-per-shutdown-phase=1ms");
    until("it runs", () -> !log.lines.isEmpty());
    application.close();
    assertEquals(List.of("began", "used the pool", "destroyed"), log.lines);
  }

  @Test
  void a_stopped_application_runs_nothing_and_lets_the_jvm_exit_until_it_is_started_again()
      throws Exception {
    var application = start(MethodTest.InTransaction.class);
    Client client = application.getBean(Client.class);
    client.advance(Duration.ZERO);
    assertTrue(keepsTheJvmAlive());

    application.stop();
    until("the JVM could exit", () -> !keepsTheJvmAlive());
    client.advance(Duration.ofMinutes(90));
    assertEquals(List.of(), log.lines);

    application.start();
    client.advance(Duration.ZERO);
    assertEquals(1, log.lines.size());
  }

  private static boolean keepsTheJvmAlive() {
    return Thread.getAllStackTraces().keySet().stream()
        .anyMatch(thread -> thread.getName().startsWith("ticklease") && !thread.isDaemon());
  }
}
