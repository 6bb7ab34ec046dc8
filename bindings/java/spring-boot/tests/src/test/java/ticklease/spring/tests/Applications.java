package ticklease.spring.tests;

import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.scheduling.annotation.EnableScheduling;
import ticklease.Client;

/** Starts Boot applications in this JVM. Their pool is an embedded H2. */
abstract class Applications {
  /** A Friday. */
  static final Instant START = Instant.parse("2027-01-01T00:00:00Z");

  /** All of a test's applications share this store, whose time stands still. */
  final String url = "memory://" + Support.unique() + "?now=" + START;

  final Log log = new Log();
  private final List<ConfigurableApplicationContext> started = new ArrayList<>();

  /** A bean that all of a test's applications share. */
  static class Log {
    final List<String> lines = new CopyOnWriteArrayList<>();

    void add(Object line) {
      lines.add(line.toString());
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class Boot {}

  @Configuration(proxyBeanMethods = false)
  @EnableScheduling
  static class Scheduling {}

  /** Each part is a class, a property such as {@code a=b}, or a bean. */
  ConfigurableApplicationContext start(Object... parts) {
    SpringApplication application = new SpringApplication(Boot.class);
    application.setDefaultProperties(Map.of("ticklease.url", url));
    List<String> arguments = new ArrayList<>();
    List<Object> beans = new ArrayList<>(List.of(log));
    for (Object part : parts) {
      if (part instanceof Class<?> type) {
        application.addPrimarySources(List.of(type));
      } else if (part instanceof String property) {
        arguments.add("--" + property);
      } else {
        beans.add(part);
      }
    }
    application.addInitializers(
        context ->
            beans.forEach(
                bean ->
                    context.getBeanFactory().registerSingleton(bean.getClass().getName(), bean)));
    ConfigurableApplicationContext context = application.run(arguments.toArray(String[]::new));
    started.add(context);
    return context;
  }

  Client client(Object... parts) {
    return start(parts).getBean(Client.class);
  }

  /** The starter's own message for an application that does not start. */
  String refusal(Object... parts) {
    Throwable failure = assertThrows(RuntimeException.class, () -> start(parts));
    for (Throwable link = failure; link != null; link = link.getCause()) {
      if (link.getClass().getPackageName().equals("ticklease.spring")) {
        return link.getMessage();
      }
    }
    throw new AssertionError("the starter did not refuse it", failure);
  }

  @AfterEach
  void closeAll() {
    started.forEach(ConfigurableApplicationContext::close);
  }
}
