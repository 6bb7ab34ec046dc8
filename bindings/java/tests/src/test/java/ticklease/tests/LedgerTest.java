package ticklease.tests;

import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.HOUR;
import static ticklease.tests.Support.TTL;
import static ticklease.tests.Support.assertFails;
import static ticklease.tests.Support.bytes;
import static ticklease.tests.Support.get;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import ticklease.Admission;
import ticklease.ErrorKind;
import ticklease.Lease;
import ticklease.Ledger;
import ticklease.LedgerOptions;
import ticklease.LedgerTarget;
import ticklease.Probe;
import ticklease.SweepOptions;
import ticklease.SweepOutcome;
import ticklease.SweepReport;
import ticklease.Verdict;

class LedgerTest extends TwoClients {
  private final Ledger ledger = a.ledger("l", LedgerOptions.defaults().retention(HOUR).ttl(HOUR));

  @Test
  void a_probe_that_fails_or_hangs_deletes_nothing_and_holds_up_no_other() throws Exception {
    for (String target : List.of("gone", "hangs", "null", "throws")) {
      ledger.put(target, bytes("id"));
    }
    CompletableFuture<Void> interrupted = new CompletableFuture<>();
    Probe probe =
        target -> {
          if (target.equals("throws")) {
            throw new IOException("refused");
          }
          if (target.equals("hangs")) {
            assertThrows(InterruptedException.class, Support::sleepUntilInterrupted);
            interrupted.complete(null);
          }
          return target.equals("null") ? null : Verdict.gone();
        };
    SweepOptions options = SweepOptions.defaults().concurrency(2).probeTimeout(TTL).budget(HOUR);
    Map<String, SweepReport> reports = new HashMap<>();
    ledger.sweep(options, probe).forEach(report -> reports.put(report.target(), report));
    get(interrupted);
    assertEquals(1, reports.remove("gone").deleted());
    assertEquals(3, reports.size());
    assertTrue(
        reports.values().stream()
            .allMatch(it -> it.outcome() == SweepOutcome.UNKNOWN && it.deleted() == 0));
    assertEquals("java.io.IOException: refused", reports.get("throws").error().orElseThrow());
  }

  @Test
  void a_long_list_of_binary_ids_arrives_whole() {
    List<byte[]> ids =
        IntStream.range(0, 600)
            .mapToObj(n -> ByteBuffer.allocate(4).putInt(n).array())
            .collect(toList());
    ids.forEach(id -> ledger.put("t", id));
    assertEquals(1, ledger.sweep(target -> Verdict.alive(ids.subList(1, 600))).get(0).deleted());
    assertEquals(Optional.empty(), ledger.get("t", ids.get(0)));
  }

  @Test
  void a_sweep_under_a_lost_lease_deletes_nothing() {
    ledger.put("t", bytes("id"));
    try (Lease lease = a.acquire("sweeper")) {
      Probe probe =
          target -> {
            b.forceRevoke("sweeper");
            return Verdict.gone();
          };
      assertFails(
          ErrorKind.LEASE_LOST, () -> ledger.sweep(SweepOptions.defaults().under(lease), probe));
    }
    assertTrue(ledger.get("t", bytes("id")).isPresent());
  }

  @Test
  void closing_an_admission_unpins_its_record() {
    Admission admission = ledger.admit("t", bytes("id"));
    assertTrue(admission.isAdmitted() && admission.get().isHeld());
    assertEquals(1, ledger.get("t", bytes("id")).orElseThrow().pins());
    admission.close();
    assertEquals(0, ledger.get("t", bytes("id")).orElseThrow().pins());
    assertFalse(admission.get().isHeld() || admission.get().finish());
  }

  @Test
  void a_target_shows_its_mark_and_its_epoch() {
    ledger.markDown("t");
    LedgerTarget down = ledger.targets().get(0);
    ledger.resume("t");
    LedgerTarget resumed = ledger.targets().get(0);
    assertTrue(down.downSince().isPresent() && resumed.downSince().isEmpty());
    assertNotEquals(down.epoch(), resumed.epoch());
  }
}
