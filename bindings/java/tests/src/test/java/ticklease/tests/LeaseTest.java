package ticklease.tests;

import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static ticklease.tests.Support.HOUR;
import static ticklease.tests.Support.LIMIT;
import static ticklease.tests.Support.ONCE;
import static ticklease.tests.Support.TTL;
import static ticklease.tests.Support.URL;
import static ticklease.tests.Support.assertFails;
import static ticklease.tests.Support.get;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import ticklease.ErrorKind;
import ticklease.Holder;
import ticklease.Lease;
import ticklease.LeaseOptions;
import ticklease.Page;
import ticklease.Severity;
import ticklease.SweepOptions;
import ticklease.Ticklease;
import ticklease.TickleaseException;
import ticklease.tests.Support.Background;

class LeaseTest extends TwoClients {
  @Test
  @Tag("store")
  void the_loss_future_completes_when_the_lease_is_revoked() throws Exception {
    try (Lease lease = a.acquire("k", LIMIT, LeaseOptions.defaults().ttl(TTL))) {
      lease.whenLost().cancel(true);
      CompletableFuture<Void> lost = lease.whenLost();
      assertFalse(lost.isDone());
      b.revoke("k");
      get(lost);
      assertFalse(lease.isHeld());
      assertTrue(lease.whenCancelled().isDone());
      assertFails(ErrorKind.LEASE_LOST, lease::ensureHeld);
    }
  }

  @Test
  void a_callback_that_blocks_holds_up_no_other_wait() throws Exception {
    Lease first = a.acquire("first");
    CompletableFuture<Void> entered = new CompletableFuture<>();
    Semaphore mayEnd = new Semaphore(0);
    first
        .whenLost()
        .thenRun(
            () -> {
              entered.complete(null);
              mayEnd.acquireUninterruptibly();
            });
    first.release();
    get(entered);
    a.acquire("second").close();
    mayEnd.release();
  }

  @Test
  void ten_thousand_loss_futures_take_no_thread_each() throws Exception {
    LeaseOptions options = LeaseOptions.defaults().ttl(HOUR);
    List<Lease> leases =
        IntStream.range(0, 10_000)
            .mapToObj(n -> a.tryAcquire("k" + n, options).get())
            .collect(toList());
    List<CompletableFuture<Void>> losses = leases.stream().map(Lease::whenLost).collect(toList());
    assertTrue(Thread.getAllStackTraces().size() < 1000);
    a.close();
    for (CompletableFuture<Void> loss : losses) {
      get(loss);
    }
    assertTrue(leases.stream().noneMatch(Lease::isHeld));
  }

  @Test
  void a_closed_lease_still_describes_itself_and_refuses_the_rest() {
    Lease lease = a.acquire(List.of("y", "x", "y"), LeaseOptions.defaults().ttl(HOUR).label("why"));
    Holder holder = b.holders("").get(0);
    assertTrue(lease.remaining().compareTo(Duration.ofMinutes(50)) > 0);
    lease.close();
    assertEquals(holder.leaseId(), lease.id());
    assertEquals(holder.fence(), lease.fence());
    assertEquals(List.of("y", "x"), lease.keys());
    assertEquals(HOUR, Duration.between(holder.since(), holder.until()));
    assertFalse(holder.isRevoked());
    assertEquals(Duration.ZERO, lease.remaining());
    assertTrue(lease.waitLost(LIMIT));
    assertFails(ErrorKind.LEASE_LOST, lease::renew);
    assertFails(ErrorKind.LEASE_LOST, lease::detach);
    assertFails(
        ErrorKind.LEASE_LOST,
        () -> a.ledger("l").sweep(SweepOptions.defaults().under(lease), target -> null));
  }

  @Test
  void of_threads_that_release_at_once_one_is_told_that_it_was_held() throws Exception {
    for (int round = 0; round < 50; round++) {
      Lease lease = a.acquire("k");
      CyclicBarrier together = new CyclicBarrier(2);
      Callable<Boolean> release =
          () -> {
            together.await();
            return lease.release();
          };
      Background<Boolean> other = Background.start(release);
      assertNotEquals(release.call(), get(other.result()));
    }
  }

  @Test
  void a_lease_that_is_let_expire_is_released_by_nothing() {
    try (Lease lease = a.acquire("k", LIMIT, LeaseOptions.defaults().ttl(HOUR))) {
      assertTrue(lease.letExpire());
    }
    a.close();
    assertFalse(b.tryAcquire("k").isGranted());
  }

  @Test
  @Tag("store")
  void the_largest_keys_and_checkpoint_arrive_whole() {
    List<String> keys =
        IntStream.range(10, 74).mapToObj(n -> n + "é".repeat(255)).collect(toList());
    byte[] checkpoint = new byte[64 * 1024];
    new Random(1).nextBytes(checkpoint);
    try (Lease lease = a.tryAcquire(keys, LeaseOptions.defaults()).get()) {
      assertEquals(keys, lease.keys());
      lease.saveCheckpoint(checkpoint);
    }
    try (Lease lease = b.acquire(keys.get(0))) {
      assertArrayEquals(checkpoint, lease.checkpoint().orElseThrow());
    }
  }

  @Test
  void bad_input_is_refused_and_never_altered() {
    assertFails(ErrorKind.INVALID_ARGUMENT, () -> a.tryAcquire("a\0b"));
    assertFails(ErrorKind.INVALID_ARGUMENT, () -> a.tryAcquire("a\ud800"));
    assertFails(ErrorKind.INVALID_ARGUMENT, () -> a.tryAcquire(List.of(), LeaseOptions.defaults()));
    assertFails(ErrorKind.INVALID_ARGUMENT, () -> a.acquire("k", Duration.ofSeconds(-1)));
    assertFails(ErrorKind.INVALID_ARGUMENT, () -> a.holdersPage("", null, 0));
    assertFails(ErrorKind.INVALID_ARGUMENT, () -> a.scheduler(-1));
    assertFails(ErrorKind.INVALID_ARGUMENT, () -> a.job("j", ONCE).tryTickAt(Instant.MAX));
    assertThrows(NullPointerException.class, () -> a.tryAcquire(null));
    try (Lease lease = a.acquire("k")) {
      assertFails(ErrorKind.INVALID_ARGUMENT, () -> lease.renew(Duration.ZERO));
      assertThrows(NoSuchElementException.class, () -> b.tryAcquire("k").get());
    }
    TickleaseException failure =
        assertFails(
            ErrorKind.INVALID_ARGUMENT, () -> Ticklease.connect("nothing://me:hunter2@db", "n"));
    assertFalse(failure.getMessage().contains("hunter2"));
    assertFalse(failure.isTransient());
  }

  @Test
  void closing_the_client_ends_its_waits() throws Exception {
    try (Lease held = a.acquire("k")) {
      Background<TickleaseException> waiter =
          Background.start(() -> assertFails(ErrorKind.CLOSED, () -> b.acquire(held.key())));
      waiter.untilParked();
      b.close();
      get(waiter.result());
    }
  }

  @Test
  void a_client_describes_itself_and_lists_by_the_page() {
    assertEquals(List.of(namespace, "a"), List.of(a.namespace(), a.owner()));
    assertEquals(URL.split(":")[0], a.store().split(":")[0]);
    assertEquals("0.2.0", Ticklease.version());
    try (Lease lease = a.acquire(List.of("x", "y", "z"), LeaseOptions.defaults())) {
      Page<Holder> first = b.holdersPage("", null, 2);
      Page<Holder> last = b.holdersPage("", first.next().orElseThrow(), 2);
      assertEquals(b.holders("").subList(0, 2), first.items());
      assertEquals(lease.keys().get(2), last.items().get(0).key());
      assertEquals(Optional.empty(), last.next());
    }
    assertEquals(1, a.metrics().leaseGrants());
    assertTrue(a.metrics().storeLatency().max().compareTo(Duration.ZERO) > 0);
    assertTrue(
        a.doctor().stream()
            .anyMatch(it -> it.check().equals("lease") && it.severity() == Severity.OK));
  }
}
