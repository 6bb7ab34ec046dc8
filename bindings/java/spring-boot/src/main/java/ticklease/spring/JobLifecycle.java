package ticklease.spring;

import io.micrometer.observation.ObservationRegistry;
import java.util.List;
import java.util.Objects;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.core.Ordered;
import ticklease.Client;
import ticklease.Scheduler;
import ticklease.Tick;
import ticklease.TickleaseException;
import ticklease.Work;
import ticklease.spring.DeclaredJobs.Declared;

/**
 * Starts the jobs with the application. At a shutdown it tells their work first of all, and lets
 * Spring go on to close what the work uses only when that has ended.
 */
final class JobLifecycle
    implements SmartLifecycle, ApplicationListener<ContextClosedEvent>, Ordered {
  /**
   * Boot's web server drains its requests in the phase above this, while the jobs end. The server
   * itself, executors and connection factories stop later.
   */
  private static final int PHASE = DEFAULT_PHASE - 1025;

  private static final Log LOG = LogFactory.getLog(JobLifecycle.class);

  private final ApplicationContext context;
  private final Client client;
  private final DeclaredJobs jobs;
  private final TickleaseProperties properties;

  /** Null unless jobs are running. */
  private volatile Loops loops;

  JobLifecycle(
      ApplicationContext context,
      Client client,
      DeclaredJobs jobs,
      TickleaseProperties properties) {
    this.context = context;
    this.client = client;
    this.jobs = jobs;
    this.properties = properties;
  }

  @Override
  public void start() {
    List<Declared> all = jobs.all();
    if (all.isEmpty() || !properties.runJobs() || isRunning()) {
      return;
    }
    Loops started = new Loops(scheduler(all.size()));
    loops = started;
    all.forEach(job -> started.add(job.job(), workOf(job), job.initialDelay()));
    LOG.info(
        "Running %s in the namespace \"%s\" of %s"
            .formatted(jobs.names(), client.namespace(), client.store()));
  }

  private Scheduler scheduler(int jobCount) {
    try {
      return client.scheduler(Objects.requireNonNullElse(properties.concurrency(), jobCount));
    } catch (TickleaseException refusal) {
      throw new SetupException("ticklease cannot start the jobs: " + refusal.getMessage(), refusal);
    }
  }

  private Work<Tick, ?> workOf(Declared job) {
    ObservationRegistry observations =
        context
            .getBeanProvider(ObservationRegistry.class)
            .getIfUnique(() -> ObservationRegistry.NOOP);
    Work<Tick, Exception> work = tick -> job.method().run(tick, observations);
    WorkTimer timer = context.getBeanProvider(WorkTimer.class).getIfAvailable();
    return timer == null ? work : timer.timed(job.job().name(), work);
  }

  /** This event comes before any lifecycle's stop, however long those take. */
  @Override
  public void onApplicationEvent(ContextClosedEvent event) {
    Loops running = loops;
    if (running != null && event.getApplicationContext() == context) {
      running.beginStop();
    }
  }

  /** It blocks, because Spring would give up on a callback before a long grace is over. */
  @Override
  public void stop() {
    Loops running = loops;
    if (running != null) {
      running.beginStop().join();
      loops = null;
    }
  }

  @Override
  public boolean isRunning() {
    return loops != null;
  }

  @Override
  public int getPhase() {
    return PHASE;
  }

  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  /** An application's own multicaster may be asynchronous. */
  @Override
  public boolean supportsAsyncExecution() {
    return false;
  }
}
