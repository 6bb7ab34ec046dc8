use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use futures_util::future::try_join_all;
use ticklease_core::{
    Acquire, Acquired, Backend, Coordinator, Holder, Read, Registry, Release, Released, Renewal,
    Reply, Target, VirtualClock, async_trait,
};

use super::*;
use crate::{
    Admission, Client, LeaseOptions, LedgerOptions, Memory,
    fixtures::{at, s},
    space::user_key,
};

const CALLERS: u32 = 500;

/// A store in memory, 20 ms away.
#[derive(Clone)]
struct Distant {
    store: Arc<dyn Coordinator>,
    /// Whether another writer stores the same values just before each commit.
    has_rival: bool,
    commits: Arc<AtomicU32>,
}

#[async_trait]
impl Backend for Distant {
    fn schemes(&self) -> &[&str] {
        &["memory"]
    }

    async fn open(&self, _: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Coordinator for Distant {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        self.store.acquire(request).await
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        self.store.renew(batch).await
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        self.store.release(request).await
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        self.store.revoke(key).await
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        tokio::time::sleep(Duration::from_millis(20)).await;
        self.store.read(query).await
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        tokio::time::sleep(Duration::from_millis(20)).await;
        self.commits.fetch_add(1, Ordering::Relaxed);
        if self.has_rival {
            self.store.commit(&Commit::new(Vec::new(), commit.writes.clone())).await?;
        }
        self.store.commit(commit).await
    }
}

/// A client, and the count of its commits.
async fn connect(has_rival: bool) -> (Client, Arc<AtomicU32>) {
    let clock = VirtualClock::starting_at(at("10:00:00"));
    let target = Target::new("memory://", Default::default(), s(5));
    let (store, commits) = (Memory::isolated(clock).open(&target).await.unwrap(), Arc::default());
    let registry =
        Registry::new().with(Distant { store, has_rival, commits: Arc::clone(&commits) });
    (Client::builder("memory://").registry(registry).clock(clock).connect().await.unwrap(), commits)
}

#[tokio::test(start_paused = true)]
async fn hundreds_of_callers_each_change_one_value_once_in_a_few_tries() {
    let ((client, commits), key) = (connect(false).await, user_key("count").unwrap());
    let length = |entry: &Entry| entry.value.as_ref().map_or(0, |value| value.bytes.len());
    let grow = |entry: &Entry| Ok(Some(Write::put(key.clone(), vec![0; length(entry) + 1])));
    try_join_all((0..CALLERS).map(|_| update(&client.0.store, &key, grow))).await.unwrap();
    assert_eq!(length(&client.0.store.entry(&key).await.unwrap()), CALLERS as usize);
    // With no pauses it would be half the number of callers.
    let tries = commits.load(Ordering::Relaxed) / CALLERS;
    assert!(tries < 50, "{tries} tries for each caller");
}

#[tokio::test(start_paused = true)]
async fn hundreds_of_callers_pin_and_unpin_one_ledger_record() {
    let ledger = connect(false).await.0.ledger("ledger", LedgerOptions::new()).unwrap();
    let caller = async |_| {
        let Admission::Admitted(pin) = ledger.admit("target", b"id").await? else { panic!() };
        pin.finish().await
    };
    assert_eq!(try_join_all((0..CALLERS).map(caller)).await, Ok(vec![true; CALLERS as usize]));
    assert_eq!(ledger.get("target", b"id").await.unwrap().unwrap().pins, 0);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_always_loses_ends_with_an_error_that_names_the_key_and_the_cause() {
    let (client, commits) = connect(true).await;
    let check = |result: Result<()>, key: &str| {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert!(error.message().contains(key), "{error}");
        assert!(error.message().contains("another writer during each of 1000 tries"), "{error}");
        assert_eq!(commits.swap(0, Ordering::Relaxed), Conflicts::LIMIT);
    };
    let ledger = client.ledger("ledger", LedgerOptions::new()).unwrap();
    check(ledger.put("tenant", b"id").await, "tenant");
    check(ledger.mark_down("tenant").await, "tenant");
    let lease = client.acquire("export", None, &LeaseOptions::new()).await.unwrap();
    check(lease.save_checkpoint(b"page").await, "export");
    assert!(lease.is_held());
}
