package ticklease;

import static ticklease.Abi.NONE;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** A connection to one namespace of one store. Make one for the process, and share it. */
public final class Client implements AutoCloseable {
  private final Handle handle;
  private final AtomicBoolean isClosed = new AtomicBoolean();

  Client(long handle) {
    this.handle = new Handle(handle);
  }

  /** A job. This checks the options, and touches no store. */
  public Job job(String name, JobOptions options) {
    Handle settings = options.settings.handle();
    return new Job(
        this,
        name,
        Call.run(c -> Abi.jobNew(c.of(handle), c.text(name), c.of(settings), c.out(), c.error())));
  }

  /** Starts a scheduler with no jobs, which runs up to {@code concurrency} ticks at once. */
  public Scheduler scheduler(int concurrency) {
    long limit = Math.max(0, concurrency);
    return new Scheduler(
        Call.run(c -> Abi.schedulerStart(c.of(handle), limit, NONE, c.out(), c.error())));
  }

  /** An election with the default options. */
  public Election election(String name) {
    return election(name, ElectionOptions.defaults());
  }

  /** An election. This touches no store. */
  public Election election(String name, ElectionOptions options) {
    Handle settings = options.settings.handle();
    return new Election(
        name,
        Call.run(
            c -> Abi.electionNew(c.of(handle), c.text(name), c.of(settings), c.out(), c.error())));
  }

  /** A ledger with the default options. */
  public Ledger ledger(String name) {
    return ledger(name, LedgerOptions.defaults());
  }

  /** A ledger. This touches no store. */
  public Ledger ledger(String name, LedgerOptions options) {
    Handle settings = options.settings.handle();
    return new Ledger(
        name,
        Call.run(
            c -> Abi.ledgerNew(c.of(handle), c.text(name), c.of(settings), c.out(), c.error())));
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
    Handle settings = options.settings.handle();
    Reply reply =
        Call.reply(
            c ->
                Abi.tryAcquire(
                    c.of(handle),
                    c.texts(all),
                    all.size(),
                    c.of(settings),
                    NONE,
                    c.out(),
                    c.error()));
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
    Reply reply =
        Wait.await(
            (c, cancel, queue, tag) ->
                Abi.acquireAsync(
                    c.of(handle),
                    c.texts(keys),
                    keys.size(),
                    c.of(settings),
                    cancel,
                    queue,
                    tag,
                    c.error()));
    return lease(reply, keys);
  }

  private static Lease lease(Reply reply, List<String> keys) {
    return new Lease(reply.get(), Lease.Keeper.CALLER, keys.size() == 1 ? keys : null);
  }

  /** Sets a {@linkplain Lease#detach detached} lease to expire its own TTL from now. */
  public void renew(String token) {
    renew(token, 0);
  }

  /** Sets a {@linkplain Lease#detach detached} lease to expire {@code ttl} from now. */
  public void renew(String token, Duration ttl) {
    renew(token, Settings.ttl(ttl));
  }

  private void renew(String token, double ttl) {
    Call.run(c -> Abi.renew(c.of(handle), c.text(token), ttl, NONE, c.error()));
  }

  /** Releases a {@linkplain Lease#detach detached} lease, and says whether it was held. */
  public boolean release(String token) {
    return Call.flag(c -> Abi.release(c.of(handle), c.text(token), NONE, c.out(), c.error()));
  }

  /** Forbids the renewal of the lease on the key, and gives its holder. */
  public Optional<Holder> revoke(String key) {
    return revoke(key, (byte) 0);
  }

  /** Revokes, and frees the keys at once. Only the fence tells the old holder from a new one. */
  public Optional<Holder> forceRevoke(String key) {
    return revoke(key, (byte) 1);
  }

  private Optional<Holder> revoke(String key, byte force) {
    return Call.json(c -> Abi.revoke(c.of(handle), c.text(key), force, NONE, c.out(), c.error()))
        .optional(Holder::new);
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
    return new Page<>(
        Call.json(
            c ->
                Abi.holders(
                    c.of(handle),
                    c.text(prefix),
                    c.textOrNull(after),
                    limit,
                    NONE,
                    c.out(),
                    c.error())),
        Holder::new);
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
    return new Page<>(
        Call.json(
            c ->
                Abi.jobs(
                    c.of(handle),
                    c.text(prefix),
                    c.textOrNull(after),
                    limit,
                    NONE,
                    c.out(),
                    c.error())),
        JobStatus::new);
  }

  /** The job's status, if the store knows the job. */
  public Optional<JobStatus> jobStatus(String name) {
    return Call.json(c -> Abi.jobStatusByName(c.of(handle), c.text(name), NONE, c.out(), c.error()))
        .optional(JobStatus::new);
  }

  /** Stops every replica from starting the job's ticks. A running one goes on. */
  public void pause(String name) {
    Call.run(c -> Abi.pause(c.of(handle), c.text(name), NONE, c.error()));
  }

  /** Lifts the job's pause. */
  public void resume(String name) {
    Call.run(c -> Abi.resume(c.of(handle), c.text(name), NONE, c.error()));
  }

  /** Clears the job's last claim, so that its current tick can run again. */
  public void forget(String name) {
    Call.run(c -> Abi.forget(c.of(handle), c.text(name), NONE, c.error()));
  }

  /** Deletes all that is stored of a job that no replica runs any more. */
  public void deleteJob(String name) {
    Call.run(c -> Abi.deleteJob(c.of(handle), c.text(name), NONE, c.error()));
  }

  /** The findings of {@code ticklease doctor} about the store's settings. */
  public List<Finding> doctor() {
    return Call.json(c -> Abi.doctor(c.of(handle), NONE, c.out(), c.error())).list(Finding::new);
  }

  /** The store's URL, without credentials or options. */
  public String store() {
    return info("store").text();
  }

  /** The namespace. */
  public String namespace() {
    return info("namespace").text();
  }

  /** The name under which this client's leases are shown. */
  public String owner() {
    return info("owner").text();
  }

  /** The counts since this client connected. */
  public Metrics metrics() {
    return new Metrics(info("metrics"));
  }

  private Json info(String field) {
    return Call.json(c -> Abi.info(c.of(handle), NONE, c.out(), c.error())).get(field);
  }

  /**
   * Ends waits, stops loops, releases what is still held and disconnects, even on a thread that is
   * interrupted. End your own work under a plain lease first. A second call does no harm.
   */
  @Override
  public void close() {
    try {
      Call.run(c -> Abi.close(c.of(handle), NONE, c.error()));
    } finally {
      if (!isClosed.getAndSet(true)) {
        Ticklease.dismissThreads();
      }
    }
  }
}
