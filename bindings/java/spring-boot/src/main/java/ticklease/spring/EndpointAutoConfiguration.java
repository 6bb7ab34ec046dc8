package ticklease.spring;

import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import ticklease.Client;

/** The endpoint, if the application has Actuator and exposes it. */
@AutoConfiguration(after = TickleaseAutoConfiguration.class)
@ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
@ConditionalOnBean(DeclaredJobs.class)
class EndpointAutoConfiguration {
  @Bean
  @ConditionalOnAvailableEndpoint
  TickleaseEndpoint tickleaseEndpoint(Client client) {
    return new TickleaseEndpoint(client);
  }
}
