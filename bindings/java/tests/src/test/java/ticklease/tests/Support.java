package ticklease.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;
import ticklease.Client;
import ticklease.ClientOptions;
import ticklease.ErrorKind;
import ticklease.Job;
import ticklease.JobOptions;
import ticklease.Outcome;
import ticklease.Ticklease;
import ticklease.TickleaseException;

/** What the tests share. */
final class Support {
  static final String URL = System.getenv().getOrDefault("TICKLEASE_TEST_URL", "memory://tests");
  static final Path CHECKOUT = Path.of(System.getProperty("ticklease.checkout"));

  /** How long anything may take on a loaded machine. */
  static final Duration LIMIT = Duration.ofSeconds(90);

  static final Duration TTL = Duration.ofSeconds(3);
  static final Duration HOUR = Duration.ofHours(1);

  /** A period that keeps a test in one tick. */
  static final JobOptions ONCE = JobOptions.every(Duration.ofDays(3000));

  private Support() {}

  static String unique() {
    return "java-" + UUID.randomUUID();
  }

  static Client connect(String namespace, String owner) {
    return Ticklease.connect(
        URL,
        ClientOptions.defaults().namespace(namespace).owner(owner).timeout(Duration.ofSeconds(20)));
  }

  static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  static void until(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + LIMIT.toNanos();
    while (!condition.call()) {
      assertTrue(System.nanoTime() - deadline < 0, "gave up waiting until " + what);
      Thread.sleep(50);
    }
  }

  /** Repeats the call while it fails in a way that may pass. */
  static void untilItWorks(Runnable call) throws Exception {
    until(
        "a call works",
        () -> {
          try {
            call.run();
            return true;
          } catch (TickleaseException failure) {
            assertTrue(failure.isTransient(), failure::toString);
            return false;
          }
        });
  }

  static <T> T get(Future<T> future) throws Exception {
    return future.get(LIMIT.toSeconds(), TimeUnit.SECONDS);
  }

  static void sleepUntilInterrupted() throws InterruptedException {
    new CountDownLatch(1).await();
  }

  static TickleaseException assertFails(ErrorKind kind, Executable call) {
    TickleaseException failure = assertThrows(TickleaseException.class, call);
    assertEquals(kind, failure.kind(), failure.getMessage());
    return failure;
  }

  static Outcome outcome(Job job) {
    return job.status().lastRun().orElseThrow().outcome();
  }

  /** The frames that are recorded of an exception that a test method made. */
  static String placeOf(Throwable failure) {
    return Stream.of(failure.getStackTrace())
        .filter(frame -> frame.getModuleName() == null)
        .limit(2)
        .map(frame -> "\n\tat " + frame)
        .collect(Collectors.joining());
  }

  /** A call on a thread of its own. */
  static final class Background<T> {
    private final Thread thread;
    private final Future<T> result;

    private Background(Thread thread, Future<T> result) {
      this.thread = thread;
      this.result = result;
    }

    static <T> Background<T> start(Callable<T> call) {
      FutureTask<T> task = new FutureTask<>(call);
      Thread thread = new Thread(task);
      thread.setDaemon(true);
      thread.start();
      return new Background<>(thread, task);
    }

    Thread thread() {
      return thread;
    }

    Future<T> result() {
      return result;
    }

    void untilParked() throws Exception {
      until(
          "the thread waits",
          () ->
              result.isDone()
                  || thread.getState() == Thread.State.WAITING
                  || thread.getState() == Thread.State.TIMED_WAITING);
    }
  }
}
