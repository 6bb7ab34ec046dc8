package ticklease.spring;

import io.micrometer.core.instrument.MeterRegistry;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import ticklease.Client;

/** The meters, if the application has Micrometer. */
@AutoConfiguration(after = TickleaseAutoConfiguration.class)
@ConditionalOnClass(MeterRegistry.class)
@ConditionalOnBean(DeclaredJobs.class)
class MetersAutoConfiguration {
  @Bean
  JobMeters tickleaseMeters(
      Client client, DeclaredJobs jobs, ObjectProvider<MeterRegistry> registry) {
    return new JobMeters(client, jobs, registry);
  }
}
