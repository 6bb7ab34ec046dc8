package ticklease.spring.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static ticklease.spring.tests.Support.assertHas;
import static ticklease.spring.tests.Support.until;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.config.ScheduledTaskHolder;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import ticklease.Client;
import ticklease.spring.OncePerTick;

/** How the method is found and called, and which methods are refused. */
class MethodTest extends Applications {
  static class InTransaction {
    @Autowired Log log;

    @Scheduled(fixedRateString = "1h")
    @OncePerTick(name = "job")
    @Transactional
    void run() {
      log.add(TransactionSynchronizationManager.isActualTransactionActive());
    }
  }

  static class BehindInterface implements Runnable {
    @Autowired Log log;

    @Override
    @Scheduled(fixedRateString = "1h")
    @OncePerTick(name = "job")
    @Transactional
    public void run() {
      log.add(TransactionSynchronizationManager.isActualTransactionActive());
    }
  }

  @Scope(scopeName = "prototype", proxyMode = ScopedProxyMode.TARGET_CLASS)
  static class InScope extends InTransaction {}

  @ParameterizedTest
  @CsvSource({
    "InTransaction, spring.aop.proxy-target-class=true",
    "InTransaction, spring.main.lazy-initialization=true",
    "BehindInterface, spring.aop.proxy-target-class=false",
    "InScope, spring.aop.proxy-target-class=true"
  })
  void the_method_is_called_through_its_proxies(String bean, String property) throws Exception {
    Class<?> type = Class.forName(getClass().getName() + "$" + bean);
    client(type, Scheduling.class, property).advance(Duration.ofMinutes(90));
    assertEquals(List.of("true"), log.lines);
  }

  static class Mixed {
    @Autowired Log log;

    @Scheduled(fixedRate = 10)
    @OncePerTick(name = "ours")
    void ours() {
      log.add("ours");
    }

    @Scheduled(fixedRate = 20)
    void springs() {
      log.add("spring's");
    }
  }

  @ParameterizedTest
  @CsvSource({"ticklease.enabled=true, 1", "ticklease.enabled=false, 0"})
  void springs_timer_runs_only_the_other_methods(String property, int clients) throws Exception {
    var application = start(Mixed.class, Scheduling.class, property);
    until("Spring's has run", () -> log.lines.size() > 2);
    assertEquals(Set.of("spring's"), Set.copyOf(log.lines));
    assertEquals(1, application.getBean(ScheduledTaskHolder.class).getScheduledTasks().size());
    assertEquals(clients, application.getBeansOfType(Client.class).size());
  }

  static class Limited {
    @Autowired Log log;
    @Autowired Client client;

    @Scheduled(fixedRateString = "1h")
    @OncePerTick(limit = "slots=${slots}")
    void run() {
      var status = client.semaphores("slots").get(0);
      log.add(status.holders().size() + " of " + status.permits());
    }
  }

  @Test
  void a_method_with_a_limit_runs_under_a_permit() {
    client(Limited.class, "slots=3").advance(Duration.ofMinutes(90));
    assertEquals(List.of("1 of 3"), log.lines);
    assertHas(refusal(Limited.class, "slots=many"), "such as exports=3");
  }

  static class Typed {
    @Scheduled(cron = "${cron:}", zone = "${zone:}", fixedRateString = "${rate:}", initialDelay = 1)
    @OncePerTick(ttl = "${ttl:}", limit = "${limit:}")
    void run() {}
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          cron=0 3 * * * | zone=UTC          | give 6 fields
          cron=@daily    | zone=Mars/Olympus | Mars/Olympus
          cron=@daily    | rate=5s           | exactly one of cron, fixedRate and fixedDelay
          cron=          | rate=             | exactly one of cron, fixedRate and fixedDelay
          rate=soon      | ttl=              | fixedRateString is "soon"; give a duration
          rate=5s        | ttl=30            | ttl is "30", which has no unit; write 30s
          rate=5s        | limit=slots       | a limit is a semaphore's name, = and its permits
          """)
  void bad_text_fails_the_start_and_names_the_method(String one, String other, String problem) {
    assertHas(refusal(Typed.class, one, other), "MethodTest$Typed.run", problem);
  }

  static class NoSchedule {
    @OncePerTick
    void run() {}
  }

  static class Parameter {
    @Scheduled(fixedRate = 1000)
    @OncePerTick
    void run(String text) {}
  }

  static class Asynchronous {
    @Scheduled(fixedRate = 1000)
    @OncePerTick
    @Async
    void run() {}
  }

  static class Promising {
    @Scheduled(fixedRate = 1000)
    @OncePerTick
    CompletableFuture<Void> run() {
      return new CompletableFuture<>();
    }
  }

  static class SameName extends InTransaction {
    @Scheduled(fixedRate = 1000)
    @OncePerTick(name = "job")
    void other() {}
  }

  static class OwnTimer extends InTransaction {
    @Bean
    static ScheduledAnnotationBeanPostProcessor timer() {
      return new ScheduledAnnotationBeanPostProcessor();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "NoSchedule, it has no @Scheduled",
    "Parameter, or only a ticklease.Tick",
    "Asynchronous, its tick would end before its work",
    "Promising, its tick would end before its work",
    "SameName, are both the job \"job\"",
    "OwnTimer, \"timer\" would run each @OncePerTick method on every replica"
  })
  void a_method_that_cannot_run_once_per_tick_fails_the_start(String bean, String problem)
      throws Exception {
    assertHas(refusal(Class.forName(getClass().getName() + "$" + bean)), problem);
  }
}
