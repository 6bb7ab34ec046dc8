package ticklease;

import static ticklease.Abi.NONE;

import java.lang.ref.Reference;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.ToIntFunction;

/**
 * The right to one or more keys, for a time. It is renewed in the background until it is closed.
 *
 * <p>Nothing interrupts work under a lease that you acquired: watch {@link #whenLost} or {@link
 * #isHeld}, and check the {@link #fence} where a late write matters. A lease that is collected
 * while it is held logs a warning and expires. It is not released, as the work may still be
 * running.
 */
public sealed class Lease implements AutoCloseable permits Tick {
  /** Who ends the lease: the caller that acquired it, or the task that lent it to work. */
  enum Keeper {
    CALLER,
    TASK
  }

  final Handle handle;
  private final Keeper keeper;

  /** Guards the fields below, which are read from the library only when they are needed. */
  private final Object lock = new Object();

  private String id;
  private long fence = -1;
  private List<String> keys;
  private Map<Notice, Wait> watches;

  /** {@code keys} may be null. */
  Lease(long number, Keeper keeper, List<String> keys) {
    this.handle = keeper == Keeper.CALLER ? new Handle(number, Lease::collect) : new Handle(number);
    this.keeper = keeper;
    this.keys = keys;
  }

  private static void collect(long lease) {
    try {
      if (Call.flag(c -> Abi.leaseLetExpire(lease, c.out(), c.error()))) {
        Log.STRAYS.addLease(Call.string(c -> Abi.leaseKey(lease, c.out(), c.error())));
      }
    } finally {
      Abi.free(lease);
    }
  }

  /** The id, in hex. It is random, and new for each acquisition. */
  public final String id() {
    synchronized (lock) {
      if (id == null) {
        id = Call.string(c -> Abi.leaseId(c.of(handle), c.out(), c.error()));
      }
      return id;
    }
  }

  /** A number greater than every earlier fence of each of the keys. */
  public final long fence() {
    synchronized (lock) {
      if (fence < 0) {
        fence = Call.run(c -> Abi.leaseFence(c.of(handle), c.out(), c.error()));
      }
      return fence;
    }
  }

  /** The first key. For a tick, that is its job's name. */
  public final String key() {
    return keys().get(0);
  }

  /** All the keys. */
  public final List<String> keys() {
    synchronized (lock) {
      if (keys == null) {
        keys = Call.json(c -> Abi.leaseKeys(c.of(handle), c.out(), c.error())).list(Json::text);
      }
      return keys;
    }
  }

  /** Whether the lease is held, by this host's clock. Once false, it stays false. */
  public final boolean isHeld() {
    return !is(Notice.LOST);
  }

  /** Fails with {@link ErrorKind#LEASE_LOST}, naming the cause, if the lease is not held. */
  public final void ensureHeld() {
    whileHeld(c -> Abi.leaseEnsureHeld(c.of(handle), c.error()));
  }

  /** Whether the work should wind up: its loop was asked to stop, or it is cancelled. */
  public final boolean isStopping() {
    return is(Notice.STOPPING);
  }

  /** Whether the work must end now: the lease is not held, or a stop's grace is over. */
  public final boolean isCancelled() {
    return is(Notice.CANCELLED);
  }

  private boolean is(Notice notice) {
    try {
      return notice.isGiven(handle.number());
    } finally {
      Reference.reachabilityFence(handle);
    }
  }

  /** The time until the deadline, by which work must have stopped unless a renewal moves it. */
  public final Duration remaining() {
    Reply reply = Call.reply(c -> Abi.leaseRemaining(c.of(handle), c.out(), c.error()));
    double seconds = handle.isFreed() ? 0 : Double.longBitsToDouble(reply.get());
    return Duration.ofNanos((long) (seconds * 1e9));
  }

  /** Completes once the lease is not held: it was lost, released or detached. */
  public final CompletableFuture<Void> whenLost() {
    return when(Notice.LOST);
  }

  /** Completes once {@link #isStopping} is true. */
  public final CompletableFuture<Void> whenStopping() {
    return when(Notice.STOPPING);
  }

  /** Completes once {@link #isCancelled} is true. */
  public final CompletableFuture<Void> whenCancelled() {
    return when(Notice.CANCELLED);
  }

  private CompletableFuture<Void> when(Notice notice) {
    return is(notice)
        ? CompletableFuture.completedFuture(null)
        : watch(notice).thenRunAsync(() -> {}, Threads.poolOfCaller());
  }

  /** Waits until the lease is not held. */
  public final void waitLost() {
    await(Notice.LOST, Long.MAX_VALUE);
  }

  /** Waits up to {@code wait} until the lease is not held, and says whether that is so. */
  public final boolean waitLost(Duration wait) {
    return await(Notice.LOST, TimeUnit.NANOSECONDS.convert(wait));
  }

  /** Waits until {@link #isStopping} is true. */
  public final void waitStopping() {
    await(Notice.STOPPING, Long.MAX_VALUE);
  }

  /** Waits up to {@code wait} until {@link #isStopping} is true, and says whether it is. */
  public final boolean waitStopping(Duration wait) {
    return await(Notice.STOPPING, TimeUnit.NANOSECONDS.convert(wait));
  }

  /** Waits until {@link #isCancelled} is true. */
  public final void waitCancelled() {
    await(Notice.CANCELLED, Long.MAX_VALUE);
  }

  /** Waits up to {@code wait} until {@link #isCancelled} is true, and says whether it is. */
  public final boolean waitCancelled(Duration wait) {
    return await(Notice.CANCELLED, TimeUnit.NANOSECONDS.convert(wait));
  }

  private boolean await(Notice notice, long nanos) {
    try {
      watch(notice).get(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException interruption) {
      TickleaseException interrupted = Threads.interrupted();
      // A loss also interrupts the work that is waiting for it, and that is no failure.
      if (!is(notice)) {
        throw interrupted;
      }
    } catch (TimeoutException | ExecutionException notYet) {
      return is(notice);
    }
    return is(notice);
  }

  /** Completes on the thread of the waits, once the notice is given or the lease has ended. */
  final CompletableFuture<?> watch(Notice notice) {
    synchronized (lock) {
      if (handle.isFreed()) {
        return CompletableFuture.completedFuture(null);
      }
      if (watches == null) {
        watches = new EnumMap<>(Notice.class);
      }
      return watches.computeIfAbsent(notice, unused -> notice.watch(handle)).reply();
    }
  }

  /** Sets the lease to expire its own TTL from now. Needed only with auto-renewal off. */
  public final void renew() {
    renew(0);
  }

  /** Sets the lease to expire {@code ttl} from now, even if that is sooner. */
  public final void renew(Duration ttl) {
    renew(Settings.ttl(ttl));
  }

  private void renew(double ttl) {
    whileHeld(c -> Abi.leaseRenew(c.of(handle), ttl, NONE, c.error()));
  }

  /** What a holder of the first key saved last. Empty once this lease is closed. */
  public final Optional<byte[]> checkpoint() {
    Reply reply = Call.reply(c -> Abi.leaseCheckpoint(c.of(handle), c.out(), c.error()));
    if (reply.status() == Abi.EMPTY || (reply.isError() && handle.isFreed())) {
      return Optional.empty();
    }
    return Optional.of(Call.take(reply.get()));
  }

  /** Saves up to 64 KiB for the first key's next holders. After a loss it fails, and saves none. */
  public final void saveCheckpoint(byte[] checkpoint) {
    whileHeld(
        c ->
            Abi.leaseSaveCheckpoint(
                c.of(handle), c.bytes(checkpoint), checkpoint.length, NONE, c.error()));
  }

  /** Deletes the checkpoint. */
  public final void clearCheckpoint() {
    whileHeld(c -> Abi.leaseClearCheckpoint(c.of(handle), NONE, c.error()));
  }

  private long whileHeld(ToIntFunction<Call> function) {
    Reply reply = Call.reply(function);
    if (reply.isError() && handle.isFreed()) {
      throw new TickleaseException(
          ErrorKind.LEASE_LOST, "the lease on \"" + key() + "\" has been closed or detached");
    }
    return reply.get();
  }

  /** Turns the lease into a token that any client can renew or release. Renewal here stops. */
  public final String detach() {
    String token =
        Call.takeString(whileHeld(c -> Abi.leaseDetach(c.of(handle), c.out(), c.error())));
    retireIfOwned();
    return token;
  }

  /**
   * Stops renewing without releasing, for when the work may still be running. Says whether the
   * lease was held. Closing it afterwards releases nothing.
   */
  public final boolean letExpire() {
    return end(c -> Abi.leaseLetExpire(c.of(handle), c.out(), c.error()));
  }

  /** Frees the keys, and says whether they were held. For a tick this records a success. */
  public final boolean release() {
    return end(c -> Abi.leaseRelease(c.of(handle), NONE, c.out(), c.error()));
  }

  /**
   * Releases the lease, unless it has ended. A tick that was not finished is recorded as abandoned.
   * This does nothing to a lease that was passed to {@link Work}, which ends when the work does.
   */
  @Override
  public final void close() {
    if (keeper == Keeper.CALLER) {
      endWithoutResult();
    }
  }

  final boolean endWithoutResult() {
    return end(c -> Abi.leaseAbandon(c.of(handle), NONE, c.out(), c.error()));
  }

  final boolean finishWith(String failure) {
    return end(c -> Abi.leaseFinish(c.of(handle), c.prose(failure), NONE, c.out(), c.error()));
  }

  /** Calls a function that ends the lease and says whether it was held. */
  private boolean end(ToIntFunction<Call> function) {
    if (handle.isFreed()) {
      return false;
    }
    try {
      return Call.flag(function);
    } catch (TickleaseException failure) {
      if (handle.isFreed() && failure.kind() == ErrorKind.INVALID_ARGUMENT) {
        return false; // Another thread ended it meanwhile.
      }
      throw failure;
    } finally {
      retireIfOwned();
    }
  }

  private void retireIfOwned() {
    if (keeper == Keeper.CALLER) {
      retire();
    }
  }

  /** Frees the native lease now, as the collector cannot see how much memory waits for it. */
  final void retire() {
    synchronized (lock) {
      id();
      fence();
      keys();
      handle.free();
      if (watches != null) {
        watches.values().forEach(Wait::cancel);
      }
    }
  }

  @Override
  public String toString() {
    return "Lease{keys=" + keys() + ", fence=" + fence() + "}";
  }
}
