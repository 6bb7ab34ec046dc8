use std::{fmt, sync::Arc};

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{CasStore, clock::ServerClock, page, purge::Purger, table::Table};
use crate::{
    Acquire, Acquired, Capabilities, Clock, Commit, Committed, Coordinator, Entry, Error,
    ErrorKind, Finding, Holder, Key, Read, Release, Released, Renewal, Reply, Result, SystemClock,
    Wakeups,
    key::sorted,
    kit::{Lane, Step},
};

/// How many keys of a renewal batch, or of a read, are worked on at once.
const KEYS_AT_ONCE: usize = 16;

/// A [`Coordinator`] for a store that can get, list, and put or delete one document if it is
/// unchanged: a [`CasStore`].
///
/// It serves jobs, history, elections, semaphores and leases on one key. A write costs a get and
/// a put, and a key's first write two more calls. Beside the keys' documents it keeps one under
/// the key `:floor`, which must stay for fences to grow.
///
/// The store cannot check the time as it writes, so a renewal, a release or a commit that was
/// decided while its lease was held can land after the lease has expired. None lands once anybody
/// has been told of the expiry, because even a read first removes an expired holder.
pub struct Cas<S> {
    table: Arc<Table<S>>,
    purger: Purger,
}

impl<S: CasStore> Cas<S> {
    /// A coordinator over `store`. This calls nothing yet.
    pub fn new(store: S) -> Self {
        Self::with_clock(store, SystemClock::new())
    }

    /// Like [`new`](Self::new), for a simulation. The host's clock only measures the time between
    /// replies, to tell the server's time more finely than one reply does.
    pub fn with_clock(store: S, host: impl Clock) -> Self {
        let clock = ServerClock::new(store.clock_resolution(), Arc::new(host));
        Self { table: Arc::new(Table { store, clock }), purger: Purger::default() }
    }

    fn reply<T>(&self, outcome: T) -> Reply<T> {
        Reply { outcome, time: self.table.clock.estimate(), written: None }
    }

    fn only_key<'a>(&self, keys: &'a [Key]) -> Result<&'a Key> {
        self.capabilities().check_lease(keys)?;
        keys.first().ok_or_else(|| Error::invalid("a request needs at least one key"))
    }

    async fn renew_one(&self, key: &Key, renewal: &Renewal) -> Result<bool> {
        let ttl = self.table.clock.with_margin(renewal.ttl);
        let batch = [Renewal { ttl, ..renewal.clone() }];
        self.table.change(key, Lane::Renewals, |step| Ok(step.renew(&batch) == [true])).await
    }

    async fn read_keys(&self, keys: &[Key]) -> Result<Vec<Entry>> {
        let reads = sorted(keys).into_iter().map(|key| async move { self.table.entry(&key).await });
        let mut entries: Vec<_> = stream::iter(reads).buffered(KEYS_AT_ONCE).try_collect().await?;
        entries.retain(|entry| !entry.is_empty());
        Ok(entries)
    }
}

#[async_trait]
impl<S: CasStore> Coordinator for Cas<S> {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let key = self.only_key(&request.keys)?;
        request.swap.iter().try_for_each(|swap| self.capabilities().check_value(&swap.bytes))?;
        let request = Acquire { ttl: self.table.clock.with_margin(request.ttl), ..request.clone() };
        let acquired = self.table.change(key, Lane::Calls, |step| step.acquire(&request)).await?;
        self.purger.start_if_due(&self.table);
        Ok(self.reply(acquired))
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let mut renewals = Vec::new();
        for (place, renewal) in batch.iter().enumerate() {
            let key = self.only_key(&renewal.keys)?;
            renewals.push(async move { (place, key, self.renew_one(key, renewal).await) });
        }
        let mut answers = stream::iter(renewals).buffer_unordered(KEYS_AT_ONCE);
        let (mut renewed, mut damaged, mut damage) = (vec![false; batch.len()], Vec::new(), None);
        while let Some((place, key, answer)) = answers.next().await {
            match answer {
                Err(error) if error.kind() == ErrorKind::IncompatibleStore => {
                    damaged.push(key.clone());
                    damage = Some(error);
                }
                answer => renewed[place] = answer?,
            }
        }
        damage.map_or_else(|| Ok(self.reply(renewed)), |error| Err(error.with_locked_keys(damaged)))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        let key = self.only_key(&request.keys)?;
        request.swap.iter().try_for_each(|swap| self.capabilities().check_value(&swap.bytes))?;
        let release = |step: &mut Step| Ok((step.release(request)?, step.written()));
        let (released, written) = self.table.change(key, Lane::Calls, release).await?;
        Ok(self.reply(released).with_written(written))
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        Ok(self.reply(self.table.change(key, Lane::Calls, |step| Ok(step.revoke(key))).await?))
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        Ok(self.reply(match query {
            Read::Keys(keys) => self.read_keys(keys).await?,
            Read::Page(page) => page::read(&self.table, page).await?,
        }))
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        self.capabilities().check_commit(commit)?;
        let keys = commit.keys();
        let key = self.only_key(&keys)?;
        Ok(self.reply(self.table.change(key, Lane::Calls, |step| step.commit(commit)).await?))
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { value_bytes: self.table.store.value_bytes(), ..Capabilities::single_key() }
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        self.table.store.wakeups(keys)
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        self.table.store.diagnose().await
    }

    async fn close(&self) {
        self.purger.close().await;
        self.table.store.close().await;
    }
}

impl<S> fmt::Debug for Cas<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cas").finish_non_exhaustive()
    }
}
