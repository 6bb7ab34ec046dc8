package ticklease.spring;

import java.nio.file.Path;
import java.util.function.BiFunction;
import javax.sql.DataSource;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;
import ticklease.Client;
import ticklease.ClientOptions;
import ticklease.Ticklease;
import ticklease.TickleaseException;

/** The client, on {@code ticklease.url} or else on the application's pool. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnMissingBean(Client.class)
class ClientConfiguration {
  private final TickleaseProperties properties;

  ClientConfiguration(TickleaseProperties properties) {
    this.properties = properties;
  }

  /** It is made after the pool, and so Spring closes it before the pool. */
  @Bean
  Client tickleaseClient(ObjectProvider<DataSource> pools, Environment environment) {
    ClientOptions options = options(environment.getProperty("spring.application.name"));
    try {
      return hasUrl()
          ? Ticklease.connect(properties.url(), options)
          : Ticklease.connectPool(pools.getIfUnique(ClientConfiguration::noPool), options);
    } catch (TickleaseException refusal) {
      throw new SetupException("ticklease cannot connect: " + refusal.getMessage(), refusal);
    }
  }

  /** It runs once all beans are made, so after any migration that creates ticklease's schema. */
  @Bean
  SmartInitializingSingleton tickleaseStoreCheck(ObjectProvider<Client> client) {
    return () -> {
      if (!properties.lazy()) {
        check(client.getObject());
      }
    };
  }

  private void check(Client client) {
    try {
      client.jobsPage("", null, 1);
    } catch (TickleaseException failure) {
      if (!failure.isTransient()) {
        throw new SetupException(advice(failure), failure);
      }
      LogFactory.getLog(ClientConfiguration.class)
          .warn("The jobs will begin when their store answers: " + failure.getMessage());
    }
  }

  private String advice(TickleaseException failure) {
    if (hasUrl()) {
      return "ticklease cannot use the store in ticklease.url: " + failure.getMessage();
    }
    return "ticklease cannot use the application's DataSource: "
        + failure.getMessage()
        + "\n\nTo keep the jobs in another store, set ticklease.url."
        + " In a test, set it to memory://, or set ticklease.enabled=false.";
  }

  private static DataSource noPool() {
    throw new SetupException(
        "ticklease has no store: ticklease.url is not set, and the application has no DataSource,"
            + " or several with none of them @Primary. Set ticklease.url, or define a"
            + " ticklease.Client bean. In a test, set it to memory://, or set"
            + " ticklease.enabled=false.");
  }

  private boolean hasUrl() {
    return StringUtils.hasText(properties.url());
  }

  private ClientOptions options(String application) {
    ClientOptions options = ClientOptions.defaults().lazy(true);
    options = with(options, ClientOptions::namespace, application);
    options = with(options, ClientOptions::namespace, properties.namespace());
    options = with(options, ClientOptions::owner, properties.owner());
    options = with(options, ClientOptions::user, properties.user());
    options = with(options, ClientOptions::password, properties.password());
    options =
        with(options, (it, file) -> it.passwordFile(Path.of(file)), properties.passwordFile());
    options = with(options, ClientOptions::schema, properties.schema());
    return properties.timeout() == null ? options : options.timeout(properties.timeout());
  }

  private static ClientOptions with(
      ClientOptions options, BiFunction<ClientOptions, String, ClientOptions> set, String text) {
    return StringUtils.hasLength(text) ? set.apply(options, text) : options;
  }
}
