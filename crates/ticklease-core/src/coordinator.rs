use std::sync::Arc;

use async_trait::async_trait;

use crate::{
    Acquire, Acquired, Capabilities, Commit, Committed, Entry, Finding, Holder, Key, ManualClock,
    Read, Release, Released, Renewal, Reply, Result, Wakeups,
};

/// One namespace of one store: a table of [`Entry`]s with six atomic operations.
///
/// A coordinator stores, and decides nothing else. Ticks, renewal, retries and timeouts are the
/// client's, so a backend that keeps this contract gets every feature of ticklease. The
/// `ticklease-conformance` crate tests it.
///
/// # The contract
///
/// - **Atomic.** Each operation takes effect at one moment between its call and its return,
///   and sees every operation that returned before it was called. In a renewal batch and in a
///   read, each lease or entry may have its own moment.
/// - **Durable.** What was acknowledged stays, as far as the store's own settings allow.
/// - **Expiry** is by the store's clock, read after the keys are locked. A store that counts
///   coarsely frees a key late, never early. An expired holder is never returned.
/// - **Numbers only grow.** A key's fences grow, and so do its versions, also across the key's
///   deletion. Draw both while the key is locked: a number drawn earlier can commit after a
///   greater one.
/// - **Nothing piles up.** An entry with no holder and no value is invisible, and is purged in
///   time, also if its holder never released it.
/// - **Text stays text.** Namespaces, keys, owners and labels hold any UTF-8 but NUL.
/// - **Requests come late, or twice.** An error of a kind that
///   [`is_transient`](crate::Error::is_transient) leaves the outcome unknown, and the client
///   may repeat the request while the first is still on its way.
/// - **A dropped future** means that the client gave up waiting. Do not trust the connection
///   that the call was using: it may be silent for good.
///
/// # Example
///
/// ```
/// use std::time::Duration;
/// use ticklease_core::{Acquire, Acquired, Coordinator, Key, LeaseId, Release, Result};
///
/// async fn once(store: &dyn Coordinator, id: LeaseId) -> Result<()> {
///     let keys = [Key::new("report")?];
///     let request = Acquire::new(id, keys.clone(), Duration::from_secs(30));
///     match store.acquire(&request).await?.outcome {
///         Acquired::Granted(grant) => {
///             println!("fence {}", grant.fence);
///             store.release(&Release::new(id, keys)).await?;
///         }
///         Acquired::Refused(entry) => println!("held by {:?}", entry.holder),
///     }
///     Ok(())
/// }
/// ```
#[async_trait]
pub trait Coordinator: Send + Sync + 'static {
    /// Takes all the keys or none, and returns the first key's value.
    ///
    /// If the request's id already holds every key, this returns the same fence and changes
    /// nothing: not the expiry, not the value. Otherwise a key with any holder, or a swap that
    /// expects another version, is a refusal, which changes no entry.
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>>;

    /// Sets each lease to expire its TTL from now, even if that is sooner than before, and
    /// answers, in the batch's order, whether it did.
    ///
    /// A lease is renewed on all its keys or on none. One that has expired, was revoked or no
    /// longer holds one of its keys is reported lost and left as it is. Leases outside the
    /// batch are not touched. A lease is in a batch at most once.
    ///
    /// Renewals keep work alive, so they must not queue behind other operations, and one that
    /// is stalled must not hold up the next. They come from a runtime of their own, so they
    /// should have their own connections too. If one key is locked or damaged, fail soon: the
    /// client then sends the batch again in parts. If the store can tell which keys are locked,
    /// [name them](crate::Error::with_locked_keys), and the rest go again in one.
    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>>;

    /// Frees the keys that the request's id holds, and never a key of another lease.
    async fn release(&self, request: &Release) -> Result<Reply<Released>>;

    /// Forbids the renewal of the lease that holds `key`, and returns that holder. Its keys
    /// stay held until it is released or expires.
    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>>;

    /// Returns the visible entries that the query names, in byte order of their keys.
    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>>;

    /// Makes all the writes if all the conditions hold, and otherwise none.
    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>>;

    /// What this coordinator can do, and its sizes. The default is the whole contract.
    ///
    /// The client asks before its calls, so answer at once and without I/O. A request that goes
    /// beyond the answer must fail with `unsupported`, and change nothing. A coordinator that
    /// wraps another must pass this on.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// Hints that one of `keys` was released. The client subscribes before it tries to acquire.
    ///
    /// Hints may be lost or spurious. The default gives none, and the client polls.
    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        let _ = keys;
        Wakeups::none()
    }

    /// Reports the store's settings that bear on the guarantees, for `ticklease doctor`.
    async fn diagnose(&self) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }

    /// For a host that is about to fork. A backend whose open connections would harm a child
    /// closes them, and opens none until the value that it returns is dropped. No built-in one does.
    async fn prepare_fork(&self) -> Box<dyn Send> {
        Box::new(())
    }

    /// The store's clock, if only a test moves it. The client then runs on it too.
    #[doc(hidden)]
    fn manual_clock(&self) -> Option<Arc<ManualClock>> {
        None
    }

    /// Closes connections and ends background tasks. Dropping the coordinator must do so too,
    /// if less politely.
    async fn close(&self) {}
}
