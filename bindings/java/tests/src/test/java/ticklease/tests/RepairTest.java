package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.HOUR;
import static ticklease.tests.Support.TTL;
import static ticklease.tests.Support.URL;
import static ticklease.tests.Support.assertFails;
import static ticklease.tests.Support.get;
import static ticklease.tests.Support.until;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import repair.Repair;
import repair.SegmentLocks;
import ticklease.Attempt;
import ticklease.ErrorKind;
import ticklease.Lease;
import ticklease.tests.Support.Background;

/** The rules of examples/java. */
@Tag("store")
class RepairTest extends TwoClients {
  private final SegmentLocks here = new SegmentLocks(a, HOUR);
  private final SegmentLocks there = new SegmentLocks(b, HOUR);

  @Test
  void segments_of_one_run_share_no_node_and_other_runs_may() {
    try (Lease first = here.tryLock("run", "s1", List.of("a", "b", "c")).get()) {
      assertFalse(there.tryLock("run", "s2", List.of("c", "d")).isGranted());
      assertFalse(here.tryLock("run", "s1", List.of("a", "b", "c")).isGranted());
      first.renew();
      assertTrue(there.tryLock("run", "s2", List.of("d", "e")).isGranted());
      assertTrue(there.tryLock("run2", "s9", List.of("a", "b", "c")).isGranted());
      assertEquals(
          Map.of("s1", Set.of("a", "b", "c"), "s2", Set.of("d", "e")), there.running("run"));
    }
    assertEquals(Set.of("s2"), there.running("run").keySet());
    assertTrue(there.tryLock("run", "s3", List.of("c", "a")).isGranted());
  }

  @Test
  void an_expired_segment_cannot_touch_its_successor() throws Exception {
    Lease stale = new SegmentLocks(a, TTL).tryLock("run", "s1", List.of("a", "b")).get();
    until("it has expired", () -> there.running("run").isEmpty());
    assertFails(ErrorKind.LEASE_LOST, stale::renew);
    try (Lease successor = there.tryLock("run", "s2", List.of("a", "b")).get()) {
      assertFails(ErrorKind.LEASE_LOST, stale::renew);
      assertFalse(stale.release());
      get(Background.start(Executors.callable(() -> successor.renew())).result());
      assertEquals(Map.of("s2", Set.of("a", "b")), here.running("run"));
    }
  }

  @Test
  void the_winners_of_a_race_are_disjoint() throws Exception {
    CyclicBarrier together = new CyclicBarrier(12);
    List<Background<Attempt<Lease>>> racers = new ArrayList<>();
    for (int racer = 0; racer < together.getParties(); racer++) {
      List<String> nodes = new ArrayList<>(List.of("a", "b", "c", "d", "e", "f", "g", "h"));
      Collections.shuffle(nodes, new Random(racer));
      SegmentLocks locks = racer % 2 == 0 ? here : there;
      racers.add(
          Background.start(
              () -> {
                together.await();
                return locks.tryLock("run", "s", nodes.subList(0, 3));
              }));
    }
    List<String> won = new ArrayList<>();
    for (Background<Attempt<Lease>> racer : racers) {
      Attempt<Lease> attempt = get(racer.result());
      won.addAll(attempt.isGranted() ? attempt.get().keys() : List.of());
    }
    assertFalse(won.isEmpty());
    assertEquals(won.size(), Set.copyOf(won).size());
  }

  @Test
  void the_example_repairs_every_segment(@TempDir Path folder) throws Exception {
    String output = Jvm.run(folder, Repair.class.getName(), URL);
    assertEquals(12, output.lines().filter(line -> line.startsWith("repaired ")).count(), output);
    assertTrue(output.contains("still locked: {}"), output);
  }
}
