package ticklease.spring;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import ticklease.Client;

/** The health indicator, in Boot 4's types. */
@AutoConfiguration(after = TickleaseAutoConfiguration.class)
@ConditionalOnClass({HealthIndicator.class, ConditionalOnEnabledHealthIndicator.class})
@ConditionalOnBean(DeclaredJobs.class)
class Boot4HealthAutoConfiguration {
  @Bean
  @ConditionalOnEnabledHealthIndicator("ticklease")
  @ConditionalOnMissingBean(name = "tickleaseHealthIndicator")
  HealthIndicator tickleaseHealthIndicator(Client client, DeclaredJobs jobs) {
    return () -> {
      StoreHealth health = StoreHealth.check(client, jobs);
      return Health.status(health.status()).withDetails(health.details()).build();
    };
  }
}
