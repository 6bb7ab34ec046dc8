package ticklease;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** A connection to one namespace of one store. Make one for the process, and share it. */
public final class Client implements AutoCloseable {
  private final Handle handle;
  private final AtomicBoolean isClosed = new AtomicBoolean();

  /** Null for a client that has a URL. */
  private final Lender lender;

  Client(long handle, Lender lender) {
    this.handle = new Handle(handle);
    this.lender = lender;
  }

  /** A job. This checks the options, and touches no store. */
  public Job job(String name, JobOptions options) {
    return new Job(this, name, Requests.jobNew(handle, name, options.settings.handle()).call());
  }

  /** Starts a scheduler with no jobs, which runs up to {@code concurrency} ticks at once. */
  public Scheduler scheduler(int concurrency) {
    return new Scheduler(Requests.schedulerStart(handle, Math.max(0, concurrency)).call());
  }

  /**
   * A semaphore with 1 to 10,000 permits. This touches no store. Give it the same count everywhere:
   * the lowest in use applies.
   */
  public Semaphore semaphore(String name, int permits) {
    Handle settings = Settings.NONE.with("permits", permits).handle();
    try {
      return new Semaphore(name, permits, Requests.semaphoreNew(handle, name, settings).call());
    } finally {
      settings.free();
    }
  }

  /** The semaphores that are in use and whose names start with {@code prefix}, in byte order. */
  public List<SemaphoreStatus> semaphores(String prefix) {
    return Requests.semaphores(handle, prefix).call().list(SemaphoreStatus::new);
  }

  /** An election with the default options. */
  public Election election(String name) {
    return election(name, ElectionOptions.defaults());
  }

  /** An election. This touches no store. */
  public Election election(String name, ElectionOptions options) {
    return new Election(name, Requests.electionNew(handle, name, options.settings.handle()).call());
  }

  /** A ledger with the default options. */
  public Ledger ledger(String name) {
    return ledger(name, LedgerOptions.defaults());
  }

  /** A ledger. This touches no store. */
  public Ledger ledger(String name, LedgerOptions options) {
    return new Ledger(name, Requests.ledgerNew(handle, name, options.settings.handle()).call());
  }

  /** Takes a lease on the key if it is free. */
  public Attempt<Lease> tryAcquire(String key) {
    return tryAcquire(List.of(key), LeaseOptions.defaults());
  }

  /** Takes a lease on the key if it is free. */
  public Attempt<Lease> tryAcquire(String key, LeaseOptions options) {
    return tryAcquire(List.of(key), options);
  }

  /** Takes a lease on all the keys, 1 to 64, if all are free. */
  public Attempt<Lease> tryAcquire(Collection<String> keys, LeaseOptions options) {
    List<String> all = List.copyOf(keys);
    Reply<Long> reply = Requests.tryAcquire(handle, all, options.settings.handle()).reply();
    return reply.isOk() ? Attempt.granted(lease(reply, all)) : Attempt.skipped(reply.skip());
  }

  /** Waits for a lease on the key, until this thread is interrupted. */
  public Lease acquire(String key) {
    return acquire(List.of(key), LeaseOptions.defaults());
  }

  /** Waits for a lease on the key, until this thread is interrupted. */
  public Lease acquire(String key, LeaseOptions options) {
    return acquire(List.of(key), options);
  }

  /** Waits for a lease on the key, and fails with {@link ErrorKind#BUSY} after {@code wait}. */
  public Lease acquire(String key, Duration wait) {
    return acquire(List.of(key), wait, LeaseOptions.defaults());
  }

  /** Waits for a lease on the key, and fails with {@link ErrorKind#BUSY} after {@code wait}. */
  public Lease acquire(String key, Duration wait, LeaseOptions options) {
    return acquire(List.of(key), wait, options);
  }

  /** Waits for a lease on all the keys, until this thread is interrupted. */
  public Lease acquire(Collection<String> keys, LeaseOptions options) {
    return acquire(List.copyOf(keys), options.settings.handle());
  }

  /**
   * Waits for a lease on all the keys, and fails with {@link ErrorKind#BUSY} after {@code wait}.
   */
  public Lease acquire(Collection<String> keys, Duration wait, LeaseOptions options) {
    Handle settings = options.settings.with("wait", wait).handle();
    try {
      return acquire(List.copyOf(keys), settings);
    } finally {
      settings.free();
    }
  }

  private Lease acquire(List<String> keys, Handle settings) {
    return lease(Requests.acquire(handle, keys, settings).awaitOrCancel(), keys);
  }

  private static Lease lease(Reply<Long> reply, List<String> keys) {
    return new Lease(reply.get(), Lease.EndedBy.CALLER, keys.size() == 1 ? keys : null);
  }

  /** Sets a {@linkplain Lease#detach detached} lease to expire its own TTL from now. */
  public void renew(String token) {
    Requests.renew(handle, token, Settings.OWN_TTL).call();
  }

  /** Sets a {@linkplain Lease#detach detached} lease to expire {@code ttl} from now. */
  public void renew(String token, Duration ttl) {
    Requests.renew(handle, token, Settings.ttl(ttl)).call();
  }

  /** Releases a {@linkplain Lease#detach detached} lease, and says whether it was held. */
  public boolean release(String token) {
    return Requests.release(handle, token).call();
  }

  /** Forbids the renewal of the lease on the key or of a {@link Permit}, and gives its holder. */
  public Optional<Holder> revoke(String key) {
    return Requests.revoke(handle, key, false).call().optional(Holder::new);
  }

  /** Revokes, and frees the keys at once. Only the fence tells the old holder from a new one. */
  public Optional<Holder> forceRevoke(String key) {
    return Requests.revoke(handle, key, true).call().optional(Holder::new);
  }

  /** A holder for each held key that starts with {@code prefix}, in byte order. */
  public List<Holder> holders(String prefix) {
    return holders(prefix, null, Page.ALL).items();
  }

  /** Up to {@code limit} holders whose keys sort after {@code after}, which is null at first. */
  public Page<Holder> holdersPage(String prefix, String after, int limit) {
    return holders(prefix, after, Page.limit(limit));
  }

  private Page<Holder> holders(String prefix, String after, long limit) {
    return new Page<>(Requests.holders(handle, prefix, after, limit).call(), Holder::new);
  }

  /** The status of each job whose name starts with {@code prefix}, in byte order. */
  public List<JobStatus> jobs(String prefix) {
    return jobs(prefix, null, Page.ALL).items();
  }

  /** Up to {@code limit} jobs whose names sort after {@code after}, which is null at first. */
  public Page<JobStatus> jobsPage(String prefix, String after, int limit) {
    return jobs(prefix, after, Page.limit(limit));
  }

  private Page<JobStatus> jobs(String prefix, String after, long limit) {
    return new Page<>(Requests.jobs(handle, prefix, after, limit).call(), JobStatus::new);
  }

  /** The job's status, if the store knows the job. */
  public Optional<JobStatus> jobStatus(String name) {
    return Requests.jobStatusByName(handle, name).call().optional(JobStatus::new);
  }

  /** All that the job's history has, newest first. It is empty if the store knows no such job. */
  public List<HistoryEntry> history(String name) {
    return Requests.history(handle, name, Page.ALL).call().list(HistoryEntry::new);
  }

  /** The newest {@code limit} entries of the job's history, newest first. */
  public List<HistoryEntry> history(String name, int limit) {
    return Requests.history(handle, name, Page.limit(limit)).call().list(HistoryEntry::new);
  }

  /**
   * Asks for one extra run of the job. Any replica's loop or {@link Job#runOwed(Work)} serves the
   * request, also while the job is paused. This does not wait for the run.
   */
  public Triggered trigger(String name) {
    return trigger(name, TriggerOptions.defaults());
  }

  /**
   * Like {@link #trigger(String)}, and can ask for past ticks. If none of them is left to request,
   * the answer has no id, and says why each was left out.
   */
  public Triggered trigger(String name, TriggerOptions options) {
    return new Triggered(options.request(handle, name).call());
  }

  /** Withdraws the job's requests, and says how many runs they had left. A running one goes on. */
  public long cancelTriggers(String name) {
    return Requests.cancelTriggers(handle, name).call().longValue();
  }

  /** Stops every replica from starting the job's ticks. A running one goes on. */
  public void pause(String name) {
    Requests.pause(handle, name).call();
  }

  /** Like {@link #pause(String)}, with a reason or an end. It replaces an earlier pause. */
  public void pause(String name, PauseOptions options) {
    Requests.pauseWith(handle, name, options.settings.handle()).call();
  }

  /** Lifts the job's pause. */
  public void resume(String name) {
    Requests.resume(handle, name).call();
  }

  /** Lifts the job's pause, and gives up the ticks that it is owed. */
  public void resumeSkipping(String name) {
    Requests.resumeSkipping(handle, name).call();
  }

  /** Clears the job's last claim, so that its current tick can run again. */
  public void forget(String name) {
    Requests.forget(handle, name).call();
  }

  /** Deletes all that is stored of a job that no replica runs any more. */
  public void deleteJob(String name) {
    Requests.deleteJob(handle, name).call();
  }

  /**
   * Moves the time of a store like {@code memory://NAME?now=2027-01-01T02:59:00Z}, and waits until
   * the work of the loops in that time has ended. So a loop's work must not call it. On any other
   * store it fails with {@link ErrorKind#UNSUPPORTED}.
   */
  public void advance(Duration by) {
    Requests.advance(handle, Settings.seconds(by)).awaitOrCancel().get();
  }

  /** The findings of {@code ticklease doctor} about the store's settings. */
  public List<Finding> doctor() {
    return Requests.doctor(handle).call().list(Finding::new);
  }

  /** The store's URL, without credentials or options. For a pool, words that say so. */
  public String store() {
    return info().store();
  }

  /** The namespace. */
  public String namespace() {
    return info().namespace();
  }

  /** The name under which this client's leases are shown. */
  public String owner() {
    return info().owner();
  }

  /** The counts since this client connected. */
  public Metrics metrics() {
    return new Metrics(Requests.info(handle).call().get("metrics"));
  }

  private ClientInfo info() {
    return new ClientInfo(Requests.info(handle).call());
  }

  /**
   * Ends waits, stops loops, releases what is still held and disconnects, even on a thread that is
   * interrupted. End your own work under a plain lease first. A second call does no harm.
   */
  @Override
  public void close() {
    try {
      Requests.close(handle).call();
    } finally {
      if (lender != null) {
        lender.close();
      }
      if (!isClosed.getAndSet(true)) {
        Ticklease.releaseThreads();
      }
    }
  }
}
