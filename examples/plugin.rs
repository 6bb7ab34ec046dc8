//! A whole backend, as `toy://NAME`: a map that can get, list, and put or delete if unchanged.
//!
//! A real store would make a request where this locks the map. `docs/writing-a-backend.md` walks
//! through it.

#![expect(clippy::print_stdout, reason = "an example")]

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use ticklease::{Client, JobOptions};
use ticklease_core::{
    Backend, Clock, Coordinator, Key, Namespace, Reply, Result, SystemClock, Target, async_trait,
    kit::{Cas, CasStore, Document, Lane, Listed, Listing, Stored},
};

#[derive(Clone, Default)]
struct Table(Arc<Mutex<Rows>>);

#[derive(Default)]
struct Rows {
    documents: HashMap<Key, Stored<u64>>,
    last_revision: u64,
}

#[async_trait]
impl CasStore for Table {
    type Revision = u64;

    async fn get(&self, key: &Key, _: Lane) -> Result<Reply<Option<Stored<u64>>>> {
        let found = self.0.lock().documents.get(key).cloned();
        Ok(Reply::at(SystemClock::new().wall(), found))
    }

    async fn put(
        &self,
        key: &Key,
        document: &Document,
        expected: Option<&u64>,
        _: Lane,
    ) -> Result<Option<u64>> {
        let mut rows = self.0.lock();
        if rows.documents.get(key).map(|stored| &stored.revision) != expected {
            return Ok(None);
        }
        rows.last_revision += 1;
        let stored = Stored::new(key.clone(), document.encode()?, rows.last_revision);
        rows.documents.insert(key.clone(), stored);
        Ok(Some(rows.last_revision))
    }

    async fn delete(&self, key: &Key, expected: &u64) -> Result<()> {
        let mut rows = self.0.lock();
        if rows.documents.get(key).is_some_and(|stored| stored.revision == *expected) {
            rows.documents.remove(key);
        }
        Ok(())
    }

    async fn list(&self, listing: &Listing) -> Result<Reply<Listed<u64>>> {
        let is_asked = |stored: &&Stored<u64>| stored.key.as_str().starts_with(&listing.prefix);
        let found = self.0.lock().documents.values().filter(is_asked).cloned().collect();
        Ok(Reply::at(SystemClock::new().wall(), found))
    }

    fn clock_resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }
}

#[derive(Default)]
struct Toy(Mutex<HashMap<(String, Namespace), Table>>);

#[async_trait]
impl Backend for Toy {
    fn schemes(&self) -> &[&str] {
        &["toy"]
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        let name = (self.describe(target)?, target.namespace.clone());
        Ok(Arc::new(Cas::new(self.0.lock().entry(name).or_default().clone())))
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
    assert!(report.passes_what_it_declares(), "{report}");
}
