//! One namespace's entries, in shards, so that leases on different keys seldom meet at a lock.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    ops::Bound,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use ticklease_core::{
    Clock, Entry, Key, Page, Reply, Result, Timestamp, WakeupHub,
    kit::{Step, later},
};

const SHARDS: usize = 64;

type Shard = BTreeMap<Key, Entry>;

pub(crate) struct Table {
    shards: [Mutex<Shard>; SHARDS],
    last_number: AtomicI64,
    clock: Arc<dyn Clock>,
    /// Both clocks when the table was made. Its time runs on from there, so that setting the
    /// host's clock cannot expire a lease.
    origin: (Timestamp, Duration),
    pub(crate) hub: Arc<WakeupHub>,
}

impl Table {
    pub(crate) fn new(clock: Arc<dyn Clock>) -> Self {
        let hub = Arc::new(WakeupHub::default());
        hub.set_listening(true);
        let origin = (clock.wall(), clock.monotonic());
        Self {
            shards: std::array::from_fn(|_| Mutex::default()),
            // Starting from the time keeps fences growing across restarts of the process.
            // A test can set a time that is beyond the highest fence.
            last_number: AtomicI64::new(origin.0.as_microsecond().clamp(0, 1 << 52)),
            clock,
            origin,
            hub,
        }
    }

    fn now(&self) -> Timestamp {
        later(self.origin.0, self.clock.monotonic().saturating_sub(self.origin.1))
    }

    pub(crate) fn len(&self) -> usize {
        self.shards.iter().map(|shard| shard.lock().len()).sum()
    }

    /// Runs one operation with its keys locked.
    pub(crate) fn step<'a, T>(
        &self,
        keys: impl Iterator<Item = &'a Key>,
        operation: impl FnOnce(&mut Step) -> Result<T>,
    ) -> Result<Reply<T>> {
        let mut keys: Vec<_> = keys.map(|key| (shard_of(key), key)).collect();
        // Every caller locks in this order, so none can deadlock.
        keys.sort_unstable_by_key(|(shard, _)| *shard);
        let mut locked = BTreeMap::new();
        let stored = keys.into_iter().filter_map(|(shard, key)| {
            locked.entry(shard).or_insert_with(|| self.shards[shard].lock()).get(key).cloned()
        });
        let stored: Vec<Entry> = stored.collect();

        let now = self.now();
        let mut step = Step::new(now, self.last_number.fetch_add(1, Ordering::Relaxed) + 1, stored);
        let reply = Reply::at(now, operation(&mut step)?).with_written(step.written());
        for entry in step.into_changes() {
            let Some(shard) = locked.get_mut(&shard_of(&entry.key)) else { continue };
            if entry.is_empty() {
                shard.remove(&entry.key);
            } else {
                shard.insert(entry.key.clone(), entry);
            }
        }
        Ok(reply)
    }

    pub(crate) fn get(&self, keys: &[Key]) -> Reply<Vec<Entry>> {
        let get = |key: &Key| {
            let shard = self.shards[shard_of(key)].lock();
            shard.get(key).and_then(|entry| visible(entry, self.now()))
        };
        let entries = ticklease_core::kit::sorted(keys).iter().filter_map(get).collect();
        Reply::at(self.now(), entries)
    }

    pub(crate) fn page(&self, page: &Page) -> Reply<Vec<Entry>> {
        let (start, mut end) = (page.start(), page.end());
        let mut entries = Vec::new();
        for shard in &self.shards {
            let (shard, now) = (shard.lock(), self.now());
            let range = shard.range::<str, _>((Bound::Included(start.as_str()), Bound::Unbounded));
            let range = range.take_while(|(key, _)| key.as_str() < end.as_str());
            entries.extend(range.filter_map(|(_, entry)| visible(entry, now)).take(page.limit));
            drop(shard);
            entries.sort_by(|a, b| a.key.cmp(&b.key));
            if let Some(beyond) = entries.get(page.limit) {
                end = beyond.key.as_str().into();
                entries.truncate(page.limit);
            }
        }
        Reply::at(self.now(), entries)
    }

    /// Deletes the entries whose holder expired and that have no value.
    pub(crate) fn purge(&self) {
        for shard in &self.shards {
            let (mut shard, now) = (shard.lock(), self.now());
            shard.retain(|_, e| {
                e.value.is_some() || e.holder.as_ref().is_some_and(|h| h.until > now)
            });
        }
    }
}

fn visible(entry: &Entry, now: Timestamp) -> Option<Entry> {
    Some(entry.clone().at(now)).filter(|entry| !entry.is_empty())
}

fn shard_of(key: &Key) -> usize {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(key) as usize % SHARDS
}
