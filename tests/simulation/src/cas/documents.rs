//! The store's documents, and the oracle's view of them, which shares no code with `kit::Cas`.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use serde_json::Value as Json;
use ticklease_core::{
    kit::{Listed, Stored},
    *,
};

use crate::{
    network::Link,
    oracle::{self, Intent},
    world::{SimClock, World},
};

#[derive(Debug, Clone, Copy)]
pub(super) struct Revision {
    number: u64,
    /// The time that came with the read, which is when a write on this revision was decided.
    pub(super) read_at: Timestamp,
}

pub(crate) struct Documents {
    pub(crate) resolution: Duration,
    pub(super) hub: Arc<WakeupHub>,
    clock: SimClock,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    rows: BTreeMap<Key, Row>,
    /// The last fence and the last version of each key that ever had a document.
    numbers: BTreeMap<Key, [u64; 2]>,
    /// While a put is judged: when it was decided. The oracle sees the leases that were held then.
    judged_at: Option<Timestamp>,
}

struct Row {
    text: String,
    revision: u64,
    /// With its holder, expired or not.
    entry: Entry,
}

fn decode(key: &Key, text: &str) -> Entry {
    let json: Json = serde_json::from_str(text).unwrap();
    let word = |field: &Json| field.as_str().unwrap().to_owned();
    let holder = json.get("holder").map(|it| {
        let fence = Fence::new(it["fence"].as_i64().unwrap()).unwrap();
        let [since, until] = ["since", "until"].map(|name| word(&it[name]).parse().unwrap());
        Holder::new(word(&it["id"]).parse().unwrap(), fence, since, until)
    });
    let value = json.get("value").map(|it| {
        let decoded = || BASE64_STANDARD.decode(word(&it["base64"])).unwrap();
        let bytes = it.get("text").map_or_else(decoded, |text| word(text).into_bytes());
        Value::new(bytes, Version::new(it["version"].as_i64().unwrap()).unwrap())
    });
    Entry::new(key.clone(), holder, value)
}

fn numbers(entry: &Entry) -> [Option<u64>; 2] {
    [entry.holder.as_ref().map(|it| it.fence.get()), entry.version().map(Version::get)]
}

impl Documents {
    pub(super) fn new(clock: SimClock, resolution: Duration) -> Self {
        let hub = Arc::<WakeupHub>::default();
        hub.set_listening(true);
        Self { resolution, hub, clock, state: Mutex::default() }
    }

    /// True time, rounded down.
    pub(super) fn time(&self) -> Timestamp {
        let now = self.clock.wall().as_millisecond();
        Timestamp::from_millisecond(now - now % self.resolution.as_millis() as i64).unwrap()
    }

    fn stored(&self, row: &Row) -> Stored<Revision> {
        let revision = Revision { number: row.revision, read_at: self.time() };
        Stored::new(row.entry.key.clone(), &row.text, revision)
    }

    pub(super) fn get(&self, key: &Key) -> Option<Stored<Revision>> {
        self.state.lock().rows.get(key).map(|row| self.stored(row))
    }

    pub(super) fn list(&self) -> Listed<Revision> {
        self.state.lock().rows.values().rev().map(|row| self.stored(row)).collect()
    }

    pub(super) fn put(
        &self,
        link: &Link,
        intent: &Intent,
        key: &Key,
        text: &str,
        expected: Option<Revision>,
    ) -> Option<Revision> {
        let world = &link.world;
        let found = self.state.lock().rows.get(key).map(|row| row.revision);
        if found != expected.map(|it| it.number) {
            world.count(found.map_or("puts refused after a purge", |_| "puts refused"));
            return None;
        }
        let read_at = expected.map_or(self.time(), |it| it.read_at);
        let revision = Revision { number: world.serial(), read_at };
        let row = Row { text: text.into(), revision: revision.number, entry: decode(key, text) };
        let is_free = row.entry.holder.is_none();

        // A key's first grant is decided before its empty document is put, and may have expired
        // by the time of that put.
        let was_empty = self.state.lock().rows.get(key).is_some_and(|old| old.entry.is_empty());
        let granted = row.entry.holder.as_ref().filter(|_| was_empty);
        let alive_at = granted.map_or(read_at, |holder| holder.until - Duration::from_nanos(1));
        self.state.lock().judged_at = Some(read_at.min(alive_at));
        let before = world.entry(key);
        if before.holder.as_ref().is_some_and(|holder| holder.until <= self.clock.wall()) {
            world.count("puts that landed after their lease's expiry");
        }
        self.replace(world, row);
        oracle::judge_change(world, &link.name, intent, &[before]);
        self.state.lock().judged_at = None;
        if is_free {
            self.hub.wake(key.as_str());
        }
        Some(revision)
    }

    /// Stores the row, and checks that each new number in it is greater than the key's last.
    fn replace(&self, world: &World, row: Row) {
        let (state, key) = (&mut *self.state.lock(), row.entry.key.clone());
        let old = state.rows.get(&key).map(|old| numbers(&old.entry));
        if old.is_none() && state.numbers.contains_key(&key) {
            world.count("keys used again after a purge");
        }
        let last = state.numbers.entry(key.clone()).or_default();
        for ((new, old), last) in numbers(&row.entry).iter().zip(old.unwrap_or_default()).zip(last)
        {
            if let Some(new) = new.filter(|new| Some(*new) != old) {
                world.check(new > *last, format_args!("a number of {key:?} did not grow: {new}"));
                *last = new;
            }
        }
        state.rows.insert(key, row);
    }

    pub(super) fn delete(&self, world: &World, key: &Key, expected: Revision) {
        let rows = &mut self.state.lock().rows;
        if rows.get(key).is_some_and(|row| row.revision == expected.number) {
            let entry = rows.remove(key).unwrap().entry.at(self.clock.wall());
            world.trace(format_args!("{key:?} is purged"));
            world.count("documents purged");
            world.check(entry.is_empty(), format_args!("a key in use was purged: {entry:?}"));
        }
    }
}

/// The oracle only reads.
#[async_trait]
impl Coordinator for Documents {
    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        let state = self.state.lock();
        let now = state.judged_at.unwrap_or(self.clock.wall());
        let is_asked = |key: &Key| match query {
            Read::Keys(keys) => keys.contains(key),
            Read::Page(page) => key.as_str().starts_with(&page.prefix),
        };
        let rows = state.rows.values().filter(|row| is_asked(&row.entry.key));
        let entries = rows.map(|row| row.entry.clone().at(now)).filter(|entry| !entry.is_empty());
        Ok(Reply::at(now, entries.collect()))
    }

    async fn acquire(&self, _: &Acquire) -> Result<Reply<Acquired>> {
        unreachable!()
    }

    async fn renew(&self, _: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        unreachable!()
    }

    async fn release(&self, _: &Release) -> Result<Reply<Released>> {
        unreachable!()
    }

    async fn revoke(&self, _: &Key) -> Result<Reply<Option<Holder>>> {
        unreachable!()
    }

    async fn commit(&self, _: &Commit) -> Result<Reply<Committed>> {
        unreachable!()
    }
}
