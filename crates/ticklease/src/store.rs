//! A coordinator with what the client adds to every call: a timeout, a few quick retries, and
//! a reading of the store's clock.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use ticklease_core::{
    Commit, Committed, Coordinator, Entry, Error, ErrorKind, Key, Page, Read, Reply, Result,
    Timestamp, Wakeups, kit::later, limits,
};

use crate::{
    env::{Env, drift},
    metrics::Meter,
    seen::Seen,
};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Store {
    pub(crate) coordinator: Arc<dyn Coordinator>,
    pub(crate) description: String,
    pub(crate) timeout: Duration,
    pub(crate) env: Env,
    pub(crate) meter: Meter,
    pub(crate) seen: Seen,
    sample: Mutex<Option<Sample>>,
    closed: AtomicBool,
}

/// The last reply's time, and when it arrived.
#[derive(Clone, Copy)]
struct Sample {
    store_time: Timestamp,
    received: Duration,
}

/// The result of a call with retries.
pub(crate) struct Tried<T> {
    pub(crate) result: Result<T>,
    /// Whether a try failed without saying if it was applied. It may be applied yet.
    pub(crate) in_doubt: bool,
}

impl Store {
    const TRIES: u32 = 3;

    pub(crate) fn new(
        coordinator: Arc<dyn Coordinator>,
        description: String,
        timeout: Duration,
        env: Env,
    ) -> Self {
        let (meter, seen, sample, closed) = Default::default();
        Self { coordinator, description, timeout, env, meter, seen, sample, closed }
    }

    /// The store's time, carried forward so that it is never ahead. Without a clock, this host's.
    pub(crate) fn time(&self) -> Timestamp {
        self.carried_forward(|age| age - drift(age))
    }

    /// The store's time if its clock runs as fast as this host's. It can be ahead.
    pub(crate) fn likely_time(&self) -> Timestamp {
        self.carried_forward(|age| age)
    }

    fn carried_forward(&self, passed: fn(Duration) -> Duration) -> Timestamp {
        match self.sample() {
            Some(Sample { store_time, received }) => {
                later(store_time, passed(self.env.now().saturating_sub(received)))
            }
            None => self.env.clock.wall(),
        }
    }

    /// Whether [`time`](Self::time) rests on nothing from before this moment.
    pub(crate) fn has_told_time_since(&self, moment: Duration) -> bool {
        self.sample().is_none_or(|sample| sample.received >= moment)
    }

    fn sample(&self) -> Option<Sample> {
        self.sample.lock().filter(|_| self.env.manual.is_none())
    }

    /// Whether any reply has carried the store's time.
    pub(crate) fn has_clock(&self) -> bool {
        self.sample.lock().is_some()
    }

    /// One try, with no retry.
    pub(crate) async fn once<'a, T>(
        &'a self,
        operation: &'static str,
        timeout: Duration,
        call: impl FnOnce(&'a dyn Coordinator) -> BoxFuture<'a, Result<Reply<T>>>,
    ) -> Result<T> {
        // A store in memory never waits, and a long run of calls must still let other tasks in.
        tokio::task::coop::consume_budget().await;
        if self.closed.load(Ordering::Acquire) {
            return Err(Error::closed());
        }
        let sent = self.env.now();
        let reply = tokio::time::timeout(timeout, guarded(|| call(self.coordinator.as_ref())))
            .await
            .unwrap_or_else(|_| Err(Error::silent(self.timeout)));
        let received = self.env.now();
        self.meter.store_call(
            operation,
            received.saturating_sub(sent),
            reply.as_ref().err().map(Error::kind),
        );
        let reply = reply.map_err(|error| error.context(&self.description))?;
        if let Some(store_time) = reply.time {
            *self.sample.lock() = Some(Sample { store_time, received });
        }
        Ok(reply.outcome)
    }

    /// Makes a call that is safe to repeat. All its tries share one timeout.
    pub(crate) async fn call<'a, T>(
        &'a self,
        operation: &'static str,
        call: impl Fn(&'a dyn Coordinator) -> BoxFuture<'a, Result<Reply<T>>>,
    ) -> Tried<T> {
        let end = self.env.after(self.timeout);
        let (mut tries, mut left, mut first_timeout) = (0, self.timeout, None);
        loop {
            // A store's own timeout says what it waited for. A retry that runs out of time cannot.
            let result = self.once(operation, left, &call).await.map_err(|error| {
                let is_timeout = error.kind() == ErrorKind::Timeout;
                if is_timeout { first_timeout.get_or_insert(error).clone() } else { error }
            });
            let Err(error) = &result else { return Tried { result, in_doubt: tries > 0 } };
            if !error.is_transient() {
                // A backend can fail in this way at any point of a call.
                let in_doubt = tries > 0 || error.kind() == ErrorKind::Internal;
                return Tried { result, in_doubt };
            }
            // The first retry is at once, as it mostly replaces a connection that had gone stale.
            let pause = self.env.up_to(Duration::from_millis(100) * tries);
            tries += 1;
            left = end.saturating_sub(self.env.after(pause));
            if tries == Self::TRIES || left < self.timeout / 10 {
                return Tried { result, in_doubt: true };
            }
            self.env.sleep(pause).await;
        }
    }

    async fn read(&self, query: Read) -> Result<Vec<Entry>> {
        self.call("read", |store| store.read(&query)).await.result
    }

    /// The key's entry, which may be empty.
    pub(crate) async fn entry(&self, key: &Key) -> Result<Entry> {
        let found = self.read(Read::Keys(vec![key.clone()])).await?.pop();
        Ok(found.unwrap_or_else(|| Entry::new(key.clone(), None, None)))
    }

    /// The visible entries of any number of keys.
    pub(crate) async fn entries(&self, keys: &[Key]) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for keys in keys.chunks(limits::READ_KEYS) {
            entries.extend(self.read(Read::Keys(keys.to_vec())).await?);
        }
        Ok(entries)
    }

    /// Some entries with the prefix, damaged ones too, and the key after which there may be more.
    pub(crate) async fn page(
        &self,
        prefix: &str,
        after: Option<Key>,
        limit: usize,
    ) -> Result<(Vec<Entry>, Option<Key>)> {
        if after.is_some() {
            // Decoding a page takes milliseconds, and other tasks should not wait for many.
            tokio::task::yield_now().await;
        }
        let mut page = Page::new(prefix, after, limit);
        (page.max_bytes, page.lists_damage) = (limits::PAGE_BYTES, true);
        let entries = self.read(Read::Page(page.clone())).await?;
        let last = entries.last().filter(|_| !page.is_last(&entries)).map(|last| last.key.clone());
        Ok((entries, last))
    }

    /// Every visible entry with the prefix that is `wanted`, damaged ones too.
    pub(crate) async fn scan(
        &self,
        prefix: &str,
        wanted: impl Fn(&Entry) -> bool,
    ) -> Result<Vec<Entry>> {
        let (mut entries, mut after) = (Vec::new(), None);
        loop {
            let (page, last) = self.page(prefix, after, limits::PAGE_ENTRIES).await?;
            entries.extend(page.into_iter().filter(&wanted));
            after = last;
            if after.is_none() {
                return Ok(entries);
            }
        }
    }

    /// If the backend panics, the waiter polls.
    pub(crate) fn wakeups(&self, keys: &[Key]) -> Wakeups {
        catch_unwind(AssertUnwindSafe(|| self.coordinator.wakeups(keys)))
            .unwrap_or_else(|_| Wakeups::none())
    }

    /// A retry can be refused because the first try was applied, so every caller decides again
    /// from the entries that come back, in a way that is harmless to repeat.
    pub(crate) async fn commit(&self, commit: &Commit) -> Result<Committed> {
        self.check_commit(commit)?;
        self.call("commit", |store| store.commit(commit)).await.result
    }

    pub(crate) async fn close(&self) {
        if !self.closed.swap(true, Ordering::AcqRel) {
            let close = guarded(|| self.coordinator.close().map(Ok));
            let _ = tokio::time::timeout(self.timeout, close).await;
        }
    }
}

/// Makes a call of a backend's, and turns its panic into an error.
pub(crate) async fn guarded<T, F: Future<Output = Result<T>>>(
    call: impl FnOnce() -> F,
) -> Result<T> {
    let result = AssertUnwindSafe(async { call().await }).catch_unwind().await;
    result.unwrap_or_else(|_| Err(Error::internal("the backend panicked")))
}
