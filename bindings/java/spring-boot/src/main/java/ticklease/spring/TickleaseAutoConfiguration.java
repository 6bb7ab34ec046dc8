package ticklease.spring;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import ticklease.Client;

/**
 * Makes the {@link Client}, unless the application has one, and runs the {@link OncePerTick}
 * methods with it. Boot applies it by itself.
 */
@AutoConfiguration
@ConditionalOnProperty(name = "ticklease.enabled", havingValue = "true", matchIfMissing = true)
@EnableConfigurationProperties(TickleaseProperties.class)
@Import(ClientConfiguration.class)
public class TickleaseAutoConfiguration {
  TickleaseAutoConfiguration() {}

  @Bean
  DeclaredJobs tickleaseDeclaredJobs(ConfigurableApplicationContext context, Client client) {
    return new DeclaredJobs(context.getBeanFactory(), client);
  }

  @Bean
  JobLifecycle tickleaseJobLifecycle(
      ConfigurableApplicationContext context,
      Client client,
      DeclaredJobs jobs,
      TickleaseProperties properties) {
    return new JobLifecycle(context, client, jobs, properties);
  }
}
