package ticklease;

import java.time.Duration;
import java.util.List;

/**
 * A number of permits that all replicas share, granted in order of arrival. With one permit it is a
 * fair lock. It is a read-write lock if a reader takes one permit and a writer takes all.
 */
public final class Semaphore {
  private final Handle handle;
  private final String name;
  private final int permits;

  Semaphore(String name, int permits, long handle) {
    this.handle = new Handle(handle);
    this.name = name;
    this.permits = permits;
  }

  /** The name, which is also the key of its leases. */
  public String name() {
    return name;
  }

  /** The count that it was made with. */
  public int permits() {
    return permits;
  }

  /** Takes one permit if it is free and nobody waits. */
  public Attempt<Lease> tryAcquire() {
    return tryAcquire(1, LeaseOptions.defaults());
  }

  /** Takes {@code take} permits if they are free and nobody waits. */
  public Attempt<Lease> tryAcquire(int take, LeaseOptions options) {
    Handle settings = options.settings.with("take", take).handle();
    try {
      Reply<Long> reply = Requests.semaphoreTryAcquire(handle, settings).reply();
      return reply.isOk() ? Attempt.granted(lease(reply)) : Attempt.skipped(reply.skip());
    } finally {
      settings.free();
    }
  }

  /** Waits for one permit, until this thread is interrupted. */
  public Lease acquire() {
    return acquire(1, LeaseOptions.defaults());
  }

  /** Waits for one permit, and fails with {@link ErrorKind#BUSY} after {@code wait}. */
  public Lease acquire(Duration wait) {
    return acquire(1, wait, LeaseOptions.defaults());
  }

  /** Waits for {@code take} permits, until this thread is interrupted. */
  public Lease acquire(int take, LeaseOptions options) {
    return acquire(options.settings.with("take", take));
  }

  /** Waits for {@code take} permits, and fails with {@link ErrorKind#BUSY} after {@code wait}. */
  public Lease acquire(int take, Duration wait, LeaseOptions options) {
    return acquire(options.settings.with("take", take).with("wait", wait));
  }

  private Lease acquire(Settings ownSettings) {
    Handle settings = ownSettings.handle();
    try {
      return lease(Requests.semaphoreAcquire(handle, settings).awaitOrCancel());
    } finally {
      settings.free();
    }
  }

  private Lease lease(Reply<Long> reply) {
    return new Lease(reply.get(), Lease.EndedBy.CALLER, List.of(name));
  }

  /** Who holds the permits, and who waits. */
  public SemaphoreStatus status() {
    return new SemaphoreStatus(Requests.semaphoreStatus(handle).call());
  }
}
