package ticklease.spring.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static ticklease.spring.tests.Support.actuator;
import static ticklease.spring.tests.Support.assertHas;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import ticklease.Client;

/** The meters, the health indicator and the endpoint. */
class ActuatorTest extends Applications {
  private static final Class<?> JOB = ScheduleTest.Nightly.class;

  private static long runs(
      String meter, String exception, List<ConfigurableApplicationContext> all) {
    return all.stream()
        .map(application -> application.getBean(MeterRegistry.class))
        .flatMap(meters -> meters.find(meter).tag("exception", exception).timers().stream())
        .mapToLong(Timer::count)
        .sum();
  }

  @Test
  void a_run_counts_on_the_replica_that_made_it_and_a_skip_counts_nowhere() {
    var both = List.of(start(JOB, Scheduling.class), start(JOB, Scheduling.class));
    both.get(0).getBean(Client.class).advance(Duration.ofDays(3));
    for (String meter : List.of("tasks.scheduled.execution", "ticklease.job.runs")) {
      assertEquals(3, runs(meter, "none", both), meter);
      assertEquals(1, runs(meter, "IOException", both), meter);
    }
  }

  private ConfigurableApplicationContext serve(String property) {
    return start(
        JOB,
        property,
        "spring.main.web-application-type=servlet",
        "management.endpoints.web.exposure.include=*",
        "management.endpoint.health.show-details=always");
  }

  private static String port(ConfigurableApplicationContext application) {
    return application.getEnvironment().getProperty("local.server.port");
  }

  @Test
  void a_failed_job_shows_in_prometheus_and_the_endpoint_and_leaves_the_replica_healthy() {
    var application = serve("spring.application.name=shop");
    application.getBean(Client.class).advance(Duration.ofMinutes(181));
    String port = port(application);

    String labels = "{name=\"nightly\",namespace=\"shop\"";
    assertHas(
        actuator(port, "prometheus", null).body(),
        "ticklease_job_last_run_failed" + labels + "} 1.0",
        "ticklease_job_last_success_timestamp_seconds" + labels + "} 0.0",
        "ticklease_job_next_tick_timestamp_seconds" + labels + "} 1.7988588E9",
        "ticklease_job_owed_ticks" + labels + "} 0.0",
        "ticklease_job_state" + labels + ",state=\"idle\"} 1.0",
        "ticklease_job_state" + labels + ",state=\"overdue\"} 0.0",
        "ticklease_failures_total{namespace=\"shop\"} 1.0");
    assertHas(
        actuator(port, "health/ticklease", null).body(),
        "\"status\":\"UP\"",
        "\"nightly\":\"idle\"");
    assertHas(actuator(port, "ticklease", null).body(), "\"retry_at\":\"2027-01-01T03:10:00");
    assertHas(
        actuator(port, "ticklease/nightly", null).body(), "\"history\":[{", "the disk is full");
    assertEquals(404, actuator(port, "ticklease/other", null).statusCode());
    assertEquals(405, actuator(port, "ticklease/nightly", "{\"action\":\"pause\"}").statusCode());
  }

  @Test
  void with_access_the_endpoint_triggers_pauses_and_resumes() {
    log.add("no failure");
    var application = serve("management.endpoint.ticklease.access=unrestricted");
    Client client = application.getBean(Client.class);
    client.advance(Duration.ZERO);
    String port = port(application);

    assertHas(act(port, "'pause', 'reason': 'migration'").body(), "\"reason\":\"migration\"");
    client.advance(Duration.ofDays(1));
    act(port, "'trigger', 'at': '2027-01-01T04:30:00+01:00'");
    client.advance(Duration.ZERO);
    assertHas(act(port, "'resume'").body(), "\"paused\":null");
    act(port, "'trigger'");
    client.advance(Duration.ZERO);
    assertEquals(
        List.of("no failure", "2027-01-01T03:00:00Z trigger 1", "2027-01-02T00:00:00Z trigger 1"),
        log.lines);

    for (String bad :
        List.of(
            "'delete'",
            "'trigger', 'at': 'monday'",
            "'trigger', 'at': '2030-01-01T00:00:00Z'",
            "'pause', 'until': '2030-01-01T00:00:00Z'")) {
      assertEquals(400, act(port, bad).statusCode(), bad);
    }
    assertEquals(400, actuator(port, "ticklease/other", "{\"action\":\"pause\"}").statusCode());
  }

  private static HttpResponse<String> act(String port, String action) {
    return actuator(port, "ticklease/nightly", ("{'action': " + action + "}").replace('\'', '"'));
  }

  @Test
  void the_health_indicator_can_be_switched_off_and_the_endpoint_is_off_until_it_is_exposed() {
    var application = start("management.health.ticklease.enabled=false");
    assertFalse(application.containsBean("tickleaseHealthIndicator"));
    assertFalse(application.containsBean("tickleaseEndpoint"));
  }
}
