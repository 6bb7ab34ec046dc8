package ticklease;

import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * The right to one or more keys, for a time. It is renewed in the background until it is closed.
 *
 * <p>Nothing interrupts work under a lease that you acquired: watch {@link #whenLost} or {@link
 * #isHeld}, and check the {@link #fence} where a late write matters. A lease that is collected
 * while it is held logs a warning and expires. It is not released, as the work may still be
 * running.
 */
public class Lease implements AutoCloseable {
  /** Who ends the lease: the caller that acquired it, or the task that lent it to work. */
  enum EndedBy {
    CALLER,
    TASK
  }

  final Handle handle;
  private final EndedBy endedBy;

  /** Guards the fields below, which are read from the library only when they are needed. */
  private final Object lock = new Object();

  private String id;
  private long fence = -1;
  private List<String> keys;
  private Map<LeaseSignal, PendingCall<?>> watches;

  /** {@code keys} may be null. */
  Lease(long number, EndedBy endedBy, List<String> keys) {
    this.handle = new Handle(number, endedBy == EndedBy.CALLER ? Lease::leaveToExpire : null);
    this.endedBy = endedBy;
    this.keys = keys;
  }

  private static void leaveToExpire(Handle collected) {
    if (Requests.leaseLetExpire(collected).call()) {
      Log.LEAKS.addLease(Requests.leaseKey(collected).call());
    }
  }

  /** The id, in hex. It is random, and new for each acquisition. */
  public final String id() {
    synchronized (lock) {
      if (id == null) {
        id = Requests.leaseId(handle).call();
      }
      return id;
    }
  }

  /** A number greater than every earlier fence of each of the keys. */
  public final long fence() {
    synchronized (lock) {
      if (fence < 0) {
        fence = Requests.leaseFence(handle).call();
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
        keys = Requests.leaseKeys(handle).call().list(Json::text);
      }
      return keys;
    }
  }

  /** Whether the lease is held, by this host's clock. Once false, it stays false. */
  public final boolean isHeld() {
    return !LeaseSignal.LOST.isGiven(handle);
  }

  /** Fails with {@link ErrorKind#LEASE_LOST}, naming the cause, if the lease is not held. */
  public final void ensureHeld() {
    whileHeld(Requests.leaseEnsureHeld(handle));
  }

  /** Whether the work should wind up: its loop was asked to stop, or it is cancelled. */
  public final boolean isStopping() {
    return LeaseSignal.STOPPING.isGiven(handle);
  }

  /** Whether the work must end now: the lease is not held, or a stop's grace is over. */
  public final boolean isCancelled() {
    return LeaseSignal.CANCELLED.isGiven(handle);
  }

  /** The time until the deadline, by which work must have stopped unless a renewal moves it. */
  public final Duration remaining() {
    Reply<Double> reply = Requests.leaseRemaining(handle).reply();
    double seconds = handle.isFreed() ? 0 : reply.get();
    return Duration.ofNanos((long) (seconds * 1e9));
  }

  /** Completes once the lease is not held: it was lost, released or detached. */
  public final CompletableFuture<Void> whenLost() {
    return when(LeaseSignal.LOST);
  }

  /** Completes once {@link #isStopping} is true. */
  public final CompletableFuture<Void> whenStopping() {
    return when(LeaseSignal.STOPPING);
  }

  /** Completes once {@link #isCancelled} is true. */
  public final CompletableFuture<Void> whenCancelled() {
    return when(LeaseSignal.CANCELLED);
  }

  private CompletableFuture<Void> when(LeaseSignal signal) {
    return signal.isGiven(handle)
        ? CompletableFuture.completedFuture(null)
        : watch(signal).thenRunAsync(() -> {}, Threads.poolOfCaller());
  }

  /** Waits until the lease is not held. */
  public final void waitLost() {
    await(LeaseSignal.LOST, Long.MAX_VALUE);
  }

  /** Waits up to {@code wait} until the lease is not held, and says whether that is so. */
  public final boolean waitLost(Duration wait) {
    return await(LeaseSignal.LOST, TimeUnit.NANOSECONDS.convert(wait));
  }

  /** Waits until {@link #isStopping} is true. */
  public final void waitStopping() {
    await(LeaseSignal.STOPPING, Long.MAX_VALUE);
  }

  /** Waits up to {@code wait} until {@link #isStopping} is true, and says whether it is. */
  public final boolean waitStopping(Duration wait) {
    return await(LeaseSignal.STOPPING, TimeUnit.NANOSECONDS.convert(wait));
  }

  /** Waits until {@link #isCancelled} is true. */
  public final void waitCancelled() {
    await(LeaseSignal.CANCELLED, Long.MAX_VALUE);
  }

  /** Waits up to {@code wait} until {@link #isCancelled} is true, and says whether it is. */
  public final boolean waitCancelled(Duration wait) {
    return await(LeaseSignal.CANCELLED, TimeUnit.NANOSECONDS.convert(wait));
  }

  private boolean await(LeaseSignal signal, long nanos) {
    try {
      watch(signal).get(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException interruption) {
      TickleaseException interrupted = Threads.interrupted();
      // A loss also interrupts the work that is waiting for it, and that is no failure.
      if (!signal.isGiven(handle)) {
        throw interrupted;
      }
    } catch (TimeoutException | ExecutionException notYet) {
      return signal.isGiven(handle);
    }
    return signal.isGiven(handle);
  }

  /** Completes on the thread of the waits, once the signal is given or the lease has ended. */
  final CompletableFuture<?> watch(LeaseSignal signal) {
    synchronized (lock) {
      if (handle.isFreed()) {
        return CompletableFuture.completedFuture(null);
      }
      if (watches == null) {
        watches = new EnumMap<>(LeaseSignal.class);
      }
      return watches.computeIfAbsent(signal, unused -> signal.waitFor(handle).start()).reply();
    }
  }

  /** Sets the lease to expire its own TTL from now. Needed only with auto-renewal off. */
  public final void renew() {
    whileHeld(Requests.leaseRenew(handle, Settings.OWN_TTL));
  }

  /** Sets the lease to expire {@code ttl} from now, even if that is sooner. */
  public final void renew(Duration ttl) {
    whileHeld(Requests.leaseRenew(handle, Settings.ttl(ttl)));
  }

  /** What a holder of the first key saved last. Empty once this lease is closed. */
  public final Optional<byte[]> checkpoint() {
    Reply<byte[]> reply = Requests.leaseCheckpoint(handle).reply();
    if (reply.status() == Abi.EMPTY || (reply.isError() && handle.isFreed())) {
      return Optional.empty();
    }
    return Optional.of(reply.get());
  }

  /** Saves up to 64 KiB for the first key's next holders. After a loss it fails, and saves none. */
  public final void saveCheckpoint(byte[] checkpoint) {
    whileHeld(Requests.leaseSaveCheckpoint(handle, checkpoint));
  }

  /** Deletes the checkpoint. */
  public final void clearCheckpoint() {
    whileHeld(Requests.leaseClearCheckpoint(handle));
  }

  final <T> T whileHeld(Request<T> request) {
    Reply<T> reply = request.reply();
    if (reply.isError() && handle.isFreed()) {
      throw new TickleaseException(
          ErrorKind.LEASE_LOST, "the lease on \"" + key() + "\" has been closed or detached");
    }
    return reply.get();
  }

  /** Turns the lease into a token that any client can renew or release. Renewal here stops. */
  public final String detach() {
    String token = whileHeld(Requests.leaseDetach(handle));
    freeIfOwned();
    return token;
  }

  /**
   * Stops renewing without releasing, for when the work may still be running. Says whether the
   * lease was held. Closing it afterwards releases nothing.
   */
  public final boolean letExpire() {
    return end(Requests.leaseLetExpire(handle));
  }

  /** Frees the keys, and says whether they were held. For a tick this records a success. */
  public final boolean release() {
    return end(Requests.leaseRelease(handle));
  }

  /**
   * Releases the lease, unless it has ended. A tick that was not finished is recorded as abandoned.
   * This does nothing to a lease that was passed to {@link Work}, which ends when the work does.
   */
  @Override
  public final void close() {
    if (endedBy == EndedBy.CALLER) {
      endWithoutResult();
    }
  }

  final boolean endWithoutResult() {
    return end(Requests.leaseAbandon(handle));
  }

  final boolean finishWith(String failure) {
    return end(Requests.leaseFinish(handle, failure));
  }

  /** Makes a call that ends the lease and says whether it was held. */
  private boolean end(Request<Boolean> request) {
    if (handle.isFreed()) {
      return false;
    }
    try {
      return request.call();
    } catch (TickleaseException failure) {
      if (handle.isFreed() && failure.kind() == ErrorKind.INVALID_ARGUMENT) {
        return false; // Another thread ended it meanwhile.
      }
      throw failure;
    } finally {
      freeIfOwned();
    }
  }

  private void freeIfOwned() {
    if (endedBy == EndedBy.CALLER) {
      freeHandle();
    }
  }

  /** Frees the native lease now, as the collector cannot see how much memory waits for it. */
  final void freeHandle() {
    synchronized (lock) {
      id();
      fence();
      keys();
      handle.free();
      if (watches != null) {
        watches.values().forEach(PendingCall::cancel);
      }
    }
  }

  @Override
  public String toString() {
    return "Lease{keys=" + keys() + ", fence=" + fence() + "}";
  }
}
