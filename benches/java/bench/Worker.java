package bench;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import java.util.logging.Level;
import java.util.logging.Logger;

/** The Java worker. benches/driver/worker.py describes the protocol. */
public final class Worker {
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Callable<Contender> connect;
  private final Contender contender;
  private final List<Contender.Step> tries = new ArrayList<>();
  private final AtomicBoolean hasRun = new AtomicBoolean();

  private Worker(Callable<Contender> connect) throws Exception {
    this.connect = connect;
    contender = connect.call();
  }

  /** Takes a contender's name and a URL. */
  public static void main(String[] arguments) {
    Logger.getLogger("").setLevel(Level.WARNING);
    // The libraries' threads would keep the process alive.
    try {
      new Worker(() -> Contender.connect(arguments[0], arguments[1])).serve();
      System.exit(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  private void serve() throws Exception {
    System.out.println("{}");
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split(" ");
      double[] n = Arrays.stream(words).skip(1).mapToDouble(Double::parseDouble).toArray();
      System.out.println(
          switch (words[0]) {
            case "cycle" -> cycle((int) n[0], n[1], caller -> "key-" + caller);
            case "queue" -> cycle((int) n[0], n[1], caller -> "shared");
            case "ticks" -> ticks(n[0], n[1], (int) n[2], n[3], Arrays.copyOfRange(n, 4, n.length));
            case "runs" -> runs((int) n[0], n[1], (int) n[2]);
            default -> throw new IllegalArgumentException("no command is called " + words[0]);
          });
    }
  }

  private String cycle(int callers, double seconds, IntFunction<String> keys) throws Exception {
    var steps = new ArrayList<Contender.Step>();
    for (int caller = 0; caller < callers; caller++) {
      steps.add(contender.cycle(keys.apply(caller)));
    }
    long start = System.nanoTime();
    long end = start + (long) (seconds * 1e9);
    long cycles = sum(steps.stream().<Callable<Long>>map(step -> () -> repeat(step, end)).toList());
    return "{\"cycles\": " + cycles + ", \"seconds\": " + (System.nanoTime() - start) / 1e9 + "}";
  }

  private static long repeat(Contender.Step step, long end) throws Exception {
    long count = 0;
    do {
      step.run();
      count++;
    } while (System.nanoTime() - end < 0);
    return count;
  }

  private String ticks(double first, double period, int count, double work, double[] offsets)
      throws Exception {
    var runs = new ConcurrentLinkedQueue<Long>();
    Contender.Step run =
        () -> {
          runs.add((long) Math.floor((now() - first) / period));
          sleep(work);
        };
    var replicas = new ArrayList<Callable<Long>>();
    for (double offset : offsets) {
      var attempt = connect.call().job(Duration.ofMillis(Math.round(period * 1000)), run);
      replicas.add(
          () -> {
            for (int tick = 0; tick < count; tick++) {
              sleep(first + tick * period + offset - now());
              attempt.run();
            }
            return 0L;
          });
    }
    sum(replicas);
    return "{\"runs\": " + runs + "}";
  }

  private String runs(int replicas, double period, int count) throws Exception {
    // The ticks between two rounds are missed, and each gap would be a warning.
    Logger.getLogger("").setLevel(Level.SEVERE);
    while (tries.size() < replicas) {
      var every = Duration.ofMillis(Math.round(period * 1000));
      tries.add(connect.call().job(every, () -> hasRun.set(true)));
    }
    var spans = new ArrayList<List<Double>>();
    for (int tick = 0; tick < count; tick++) {
      // A little after the tick, so that it has come by the store's clock too.
      sleep(period * 1.1 - now() % period);
      double start = now();
      tries.get(tick % replicas).run();
      double end = now();
      if (hasRun.getAndSet(false)) {
        spans.add(List.of(start, end));
      }
    }
    return "{\"spans\": " + spans + "}";
  }

  private long sum(List<Callable<Long>> calls) throws Exception {
    long total = 0;
    for (var result : threads.invokeAll(calls)) {
      total += result.get();
    }
    return total;
  }

  private static double now() {
    var now = Instant.now();
    return now.getEpochSecond() + now.getNano() / 1e9;
  }

  private static void sleep(double seconds) throws InterruptedException {
    Thread.sleep(Math.max(0, Math.round(seconds * 1000)));
  }
}
