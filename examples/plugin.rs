//! A backend written against the public API alone: a map behind one lock, as `toy://NAME`.
//!
//! A real store would lock rows where this locks the map. `docs/writing-a-backend.md` walks
//! through it.

#![expect(clippy::print_stdout, reason = "an example")]

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use ticklease::{Client, JobOptions};
use ticklease_core::{
    Acquire, Acquired, Backend, Clock, Commit, Committed, Coordinator, Entry, Holder, Key,
    Namespace, Read, Release, Released, Renewal, Reply, Result, SystemClock, Target, async_trait,
    kit::Step,
};

#[derive(Default)]
struct Toy(Mutex<HashMap<(String, Namespace), Arc<Table>>>);

#[async_trait]
impl Backend for Toy {
    fn schemes(&self) -> &[&str] {
        &["toy"]
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        let name = (self.describe(target)?, target.namespace.clone());
        Ok(self.0.lock().entry(name).or_default().clone())
    }
}

#[derive(Default)]
struct Table(Mutex<Rows>);

#[derive(Default)]
struct Rows {
    entries: BTreeMap<Key, Entry>,
    last_number: i64,
}

impl Table {
    /// Lock, read the clock, draw a number, decide, write back.
    fn step<T>(&self, operation: impl FnOnce(&mut Step) -> Result<T>) -> Result<Reply<T>> {
        let mut rows = self.0.lock();
        let now = SystemClock::new().wall();
        rows.last_number += 1;
        let mut step = Step::new(now, rows.last_number, rows.entries.values().cloned());
        let outcome = operation(&mut step)?;
        rows.entries.extend(step.into_changes().map(|entry| (entry.key.clone(), entry)));
        rows.entries.retain(|_, entry| !entry.clone().at(now).is_empty());
        Ok(Reply::at(now, outcome))
    }
}

#[async_trait]
impl Coordinator for Table {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        self.step(|step| step.acquire(request))
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        self.step(|step| Ok(step.renew(batch)))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        self.step(|step| step.release(request))
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        self.step(|step| Ok(step.revoke(key)))
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        self.step(|step| step.commit(commit))
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        let rows = self.0.lock();
        let now = SystemClock::new().wall();
        let visible = rows
            .entries
            .values()
            .map(|entry| entry.clone().at(now))
            .filter(|entry| !entry.is_empty());
        let entries = match query {
            Read::Keys(keys) => visible.filter(|entry| keys.contains(&entry.key)).collect(),
            Read::Page(page) => {
                let range = page.start()..page.end();
                visible
                    .filter(|entry| range.contains(&entry.key.as_str().to_owned()))
                    .take(page.limit)
                    .collect()
            }
        };
        Ok(Reply::at(now, entries))
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let registry = ticklease::registry().with(Toy::default());
    let client =
        Client::builder("toy://box").namespace("example").registry(registry).connect().await?;
    let job = client.job("cleanup", JobOptions::every(Duration::from_secs(3600)))?;
    for _ in 0..2 {
        println!("{:?}", job.try_run(|tick| async move { Ok::<_, String>(tick.at()) }).await?);
    }
    client.close().await
}

#[tokio::test]
async fn the_toy_backend_passes_the_conformance_suite() {
    let report = ticklease_conformance::run(&Toy::default(), "toy://box").await;
    assert!(report.is_complete_pass(), "{report}");
}
