package ticklease.spring;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import ticklease.Job;
import ticklease.Scheduler;
import ticklease.Tick;
import ticklease.TickleaseException;
import ticklease.Work;

/** The jobs' loops, from one start of the application to its stop. */
final class Loops {
  private static final Log LOG = LogFactory.getLog(Loops.class);

  private final Scheduler scheduler;

  /** Its one thread waits out initial delays, and then the stop. */
  private final ScheduledThreadPoolExecutor keeper =
      new ScheduledThreadPoolExecutor(1, Loops::keeperThread);

  private CompletableFuture<Void> stopped;

  Loops(Scheduler scheduler) {
    this.scheduler = scheduler;
    keeper.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
    keeper.prestartCoreThread();
  }

  /** Like Spring's own timer, it keeps alive an application that has no web server. */
  private static Thread keeperThread(Runnable body) {
    Thread thread = new Thread(body, "ticklease-jobs");
    thread.setDaemon(false);
    return thread;
  }

  void add(Job job, Work<Tick, ?> work, Duration delay) {
    if (delay.compareTo(Duration.ZERO) <= 0) {
      scheduler.add(job, work);
      return;
    }
    Runnable add =
        () -> logFailure(job.name() + " could not start", () -> scheduler.add(job, work));
    keeper.schedule(add, TimeUnit.NANOSECONDS.convert(delay), TimeUnit.NANOSECONDS);
  }

  /** Tells the work to stop, and returns at once. The result completes when the work has ended. */
  synchronized CompletableFuture<Void> beginStop() {
    if (stopped == null) {
      stopped =
          CompletableFuture.runAsync(
              () -> logFailure("The jobs did not stop cleanly", scheduler::close), keeper);
      keeper.shutdown();
      LOG.info("Stopping the jobs");
    }
    return stopped;
  }

  private static void logFailure(String what, Runnable call) {
    try {
      call.run();
    } catch (TickleaseException failure) {
      LOG.error(what + ": " + failure.getMessage());
    }
  }
}
