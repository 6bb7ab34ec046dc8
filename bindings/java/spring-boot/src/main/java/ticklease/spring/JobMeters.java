package ticklease.spring;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.util.function.ToDoubleFunction;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import ticklease.Client;
import ticklease.Metrics;
import ticklease.Tick;
import ticklease.Work;

/**
 * Registers the meters. It is no {@code MeterBinder}, as those may be made with the registry, which
 * the pool and the jobs' beans may depend on.
 */
final class JobMeters implements SmartInitializingSingleton, WorkTimer {
  private final Client client;
  private final DeclaredJobs jobs;
  private final ObjectProvider<MeterRegistry> registries;
  private final Tags namespace;

  JobMeters(Client client, DeclaredJobs jobs, ObjectProvider<MeterRegistry> registries) {
    this.client = client;
    this.jobs = jobs;
    this.registries = registries;
    this.namespace = Tags.of("namespace", client.namespace());
  }

  @Override
  public void afterSingletonsInstantiated() {
    registries.ifUnique(this::register);
  }

  private void register(MeterRegistry registry) {
    StatusGauges gauges = new StatusGauges(client, jobs.names());
    jobs.names().forEach(job -> gauges.register(registry, job, namespace.and("name", job)));
    count(registry, "failures", "Runs that failed or were abandoned", Metrics::failures);
    count(registry, "losses", "Leases lost before their release", Metrics::losses);
    count(registry, "hand.overs", "Runs that were handed over", Metrics::handOvers);
    count(registry, "missed.ticks", "Ticks that this replica found missed", Metrics::missedTicks);
    count(registry, "store.errors", "Store calls that failed or timed out", Metrics::storeErrors);
  }

  private void count(
      MeterRegistry registry, String name, String description, ToDoubleFunction<Metrics> read) {
    FunctionCounter.builder("ticklease." + name, client, it -> read.applyAsDouble(it.metrics()))
        .description(description)
        .tags(namespace)
        .register(registry);
  }

  @Override
  public Work<Tick, Exception> timed(String job, Work<Tick, Exception> work) {
    MeterRegistry registry = registries.getIfUnique();
    if (registry == null) {
      return work;
    }
    // So that the first run shows as an increase.
    timer(registry, job, "none");
    return tick -> {
      Timer.Sample started = Timer.start(registry);
      String exception = "none";
      try {
        work.run(tick);
      } catch (Throwable thrown) {
        exception = thrown.getClass().getSimpleName();
        throw thrown;
      } finally {
        started.stop(timer(registry, job, exception));
      }
    };
  }

  private Timer timer(MeterRegistry registry, String job, String exception) {
    return Timer.builder("ticklease.job.runs")
        .description("The job's runs on this replica")
        .tags(namespace.and("name", job, "exception", exception))
        .register(registry);
  }
}
