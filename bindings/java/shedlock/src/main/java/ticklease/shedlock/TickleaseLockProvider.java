package ticklease.shedlock;

import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import net.javacrumbs.shedlock.core.AbstractSimpleLock;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.support.LockException;
import ticklease.Attempt;
import ticklease.Client;
import ticklease.ErrorKind;
import ticklease.Lease;
import ticklease.LeaseOptions;
import ticklease.TickleaseException;

/**
 * ShedLock's locks as ticklease leases, with ShedLock's meaning: a lock ends after {@code
 * lockAtMostFor} whatever its task does, and is kept for {@code lockAtLeastFor}. Like any provider
 * it prevents overlap and no more. For one run per tick, use a {@link ticklease.Job}.
 *
 * <p>Under ShedLock 7 and later, a failure is a {@link LockException}, whose cause is the {@link
 * TickleaseException}. Under an earlier ShedLock it is the {@code TickleaseException} itself.
 */
public final class TickleaseLockProvider implements ExtensibleLockProvider {
  private static final Duration SHORTEST_TTL = Duration.ofMillis(10);
  private static final LeaseOptions BY_HAND = LeaseOptions.defaults().autoRenew(false);
  private static final boolean WANTS_LOCK_EXCEPTION = wantsLockException();

  private final Client client;

  /** A provider whose lock names are keys of the client, which it never closes. */
  public TickleaseLockProvider(Client client) {
    this.client = Objects.requireNonNull(client, "client");
  }

  @Override
  public Optional<SimpleLock> lock(LockConfiguration configuration) {
    LeaseOptions options = BY_HAND.ttl(ttl(configuration.getLockAtMostFor()));
    try (Attempt<Lease> attempt = client.tryAcquire(configuration.getName(), options)) {
      // As a token, the lock is not cut short by closing the client.
      return attempt.isGranted()
          ? Optional.of(new Lock(configuration, attempt.get().detach()))
          : Optional.empty();
    } catch (TickleaseException failure) {
      throw failed("take", configuration, failure);
    }
  }

  /** ShedLock does not tell its version. This constructor came with the rule, in version 7. */
  private static boolean wantsLockException() {
    try {
      LockException.class.getConstructor(Throwable.class);
      return true;
    } catch (NoSuchMethodException earlier) {
      return false;
    }
  }

  private static RuntimeException failed(
      String verb, LockConfiguration lock, TickleaseException cause) {
    if (!WANTS_LOCK_EXCEPTION) {
      return cause;
    }
    return new LockException(
        "cannot " + verb + " the lock \"" + lock.getName() + "\": " + cause.getMessage(), cause);
  }

  private static Duration ttl(Duration wanted) {
    return wanted.compareTo(SHORTEST_TTL) < 0 ? SHORTEST_TTL : wanted;
  }

  private final class Lock extends AbstractSimpleLock {
    private final String token;

    Lock(LockConfiguration configuration, String token) {
      super(configuration);
      this.token = token;
    }

    @Override
    protected void doUnlock() {
      Duration left =
          Duration.between(ClockProvider.now(), lockConfiguration.getLockAtLeastUntil());
      // A clock that was set back must not lengthen the lock.
      Duration least = lockConfiguration.getLockAtLeastFor();
      Duration keep = left.compareTo(least) < 0 ? left : least;
      try {
        if (keep.isNegative() || keep.isZero()) {
          client.release(token);
        } else {
          expireAfter(keep);
        }
      } catch (TickleaseException failure) {
        throw failed("release", lockConfiguration, failure);
      }
    }

    @Override
    protected Optional<SimpleLock> doExtend(LockConfiguration extended) {
      try {
        return expireAfter(extended.getLockAtMostFor())
            ? Optional.of(new Lock(extended, token))
            : Optional.empty();
      } catch (TickleaseException failure) {
        throw failed("extend", extended, failure);
      }
    }

    private boolean expireAfter(Duration duration) {
      try {
        client.renew(token, ttl(duration));
        return true;
      } catch (TickleaseException failure) {
        if (failure.kind() == ErrorKind.LEASE_LOST) {
          return false;
        }
        throw failure;
      }
    }
  }
}
