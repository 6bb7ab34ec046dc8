package repair;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import ticklease.Attempt;
import ticklease.Client;
import ticklease.Lease;
import ticklease.Ticklease;
import ticklease.TickleaseException;

/**
 * Repairs the twelve segments of a ring of six nodes. Each segment lies on three of them, so two
 * repairs at most run side by side. The argument is the store's URL; the default is memory.
 */
public final class Repair {
  private static final int NODES = 6;
  private static final int SEGMENTS = 12;
  private static final int STEPS = 3;

  private Repair() {}

  public static void main(String[] args) throws InterruptedException, ExecutionException {
    ExecutorService workers = Executors.newFixedThreadPool(4);
    try (Client client = Ticklease.connect(args.length > 0 ? args[0] : "memory://", "repair")) {
      SegmentLocks locks = new SegmentLocks(client, Duration.ofSeconds(90));
      String run = UUID.randomUUID().toString();
      List<Callable<Void>> repairs = new ArrayList<>();
      for (int index = 0; index < SEGMENTS; index++) {
        String segment = "segment-" + index;
        List<String> nodes = List.of(node(index), node(index + 1), node(index + 2));
        repairs.add(() -> repair(locks, run, segment, nodes));
      }
      for (Future<Void> repair : workers.invokeAll(repairs)) {
        repair.get();
      }
      System.out.println("still locked: " + locks.running(run));
    } finally {
      workers.shutdown();
    }
  }

  private static String node(int position) {
    return "node-" + position % NODES;
  }

  private static Void repair(SegmentLocks locks, String run, String segment, List<String> nodes)
      throws InterruptedException {
    while (true) {
      try (Attempt<Lease> attempt = locks.tryLock(run, segment, nodes)) {
        if (attempt.isGranted()) {
          Lease lease = attempt.get();
          for (int step = 0; step < STEPS; step++) {
            Thread.sleep(10); // A step of the repair.
            lease.renew(); // Throws if the nodes may have passed to another segment.
          }
          System.out.println("repaired " + segment + " on " + nodes + ", fence " + lease.fence());
          return null;
        }
      } catch (TickleaseException error) {
        if (!error.isTransient()) {
          throw error;
        }
        System.err.println(segment + " will be tried again: " + error.getMessage());
      }
      Thread.sleep(20);
    }
  }
}
