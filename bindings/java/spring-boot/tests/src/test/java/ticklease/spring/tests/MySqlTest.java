package ticklease.spring.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URI;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.Scheduled;
import ticklease.Client;
import ticklease.Tick;
import ticklease.Ticklease;
import ticklease.spring.OncePerTick;

/** Applications whose only setting is a data source, for the MySQL of TICKLEASE_TEST_URL. */
@Tag("mysql")
@EnabledIfEnvironmentVariable(named = "TICKLEASE_TEST_URL", matches = "mysql:.*")
class MySqlTest extends Applications {
  static class Often {
    @Autowired Log log;

    @Scheduled(cron = "* * * * * *", zone = "UTC")
    @OncePerTick(name = "often")
    void run(Tick tick) {
      log.add(tick.at());
    }
  }

  @Test
  void two_replicas_run_each_tick_once_through_their_data_source() throws Exception {
    URI server = URI.create(System.getenv("TICKLEASE_TEST_URL"));
    String jdbcUrl = "jdbc:mysql://" + server.getHost() + ":" + server.getPort() + server.getPath();
    String namespace = Support.unique();
    for (int replica = 0; replica < 2; replica++) {
      start(
          Often.class,
          "ticklease.url=",
          "ticklease.timeout=2m",
          "spring.application.name=" + namespace,
          "spring.datasource.url=" + jdbcUrl,
          "spring.datasource.username=" + server.getUserInfo());
    }
    int wanted = log.lines.size() + 4;
    Support.until("four more ticks have run", () -> log.lines.size() >= wanted);
    List<String> ticks = List.copyOf(log.lines);
    assertEquals(ticks.size(), Set.copyOf(ticks).size(), ticks.toString());
    try (Client observer = Ticklease.connect(server.toString(), namespace)) {
      assertTrue(observer.history("often").size() >= 3);
    }
  }
}
