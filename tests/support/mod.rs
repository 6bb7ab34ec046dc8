//! Servers, faults and small helpers.

/// Waits until the condition, which may await, is true.
macro_rules! eventually {
    ($condition:expr) => {{
        let end = tokio::time::Instant::now() + crate::support::PATIENCE;
        while !$condition {
            assert!(tokio::time::Instant::now() < end, "never true: {}", stringify!($condition));
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    }};
}

#[macro_use]
mod stores;

pub mod certs;
pub mod cli;
pub mod disk;
pub mod faulty;
pub mod fixture;
pub mod manual;
pub mod network;
pub mod process;
pub mod proxy;
pub mod sim;
pub mod store;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
pub use store::Store;
pub use stores::*;
pub use ticklease::{
    Attempt, Client, ErrorKind, JobOptions, Lease, LeaseOptions, Outcome, Ran, SkipReason, Tick,
    Timestamp,
};

/// How long a test waits for something that should happen at once.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Held by the tests that keep the cores busy, so that they do not starve those with a clock.
pub static BUSY: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(2);

const COUNTS: &str = "counts: ";

/// Prints what a test has counted, for `make faults` to put on the page of guarantees.
pub fn print_counts(counts: serde_json::Value) {
    println!("{COUNTS}{counts}");
}

/// Waits for a server, outside any runtime.
pub fn block_until(what: impl Fn() -> String, mut condition: impl FnMut() -> bool) {
    let end = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < end, "gave up on {}", what());
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn unique(prefix: &str) -> String {
    format!("{prefix}{:016x}", fastrand::u64(..))
}

pub fn ttl(ttl: Duration) -> LeaseOptions {
    LeaseOptions::new().ttl(ttl)
}

/// Options whose lease outlasts any test.
pub fn long() -> LeaseOptions {
    ttl(secs(600))
}

/// A schedule whose tick came an hour ago and whose next is weeks away, so that no test meets an edge.
pub fn rarely() -> JobOptions {
    static OFFSET: std::sync::LazyLock<u64> =
        std::sync::LazyLock::new(|| Timestamp::now().as_second() as u64 - 3600);
    JobOptions::every(secs(30 * 86_400)).offset(secs(*OFFSET))
}

pub async fn take(
    client: &Client,
    keys: impl ticklease::IntoKeys,
    options: &LeaseOptions,
) -> Lease {
    won(client.try_acquire(keys, options).await)
}

#[track_caller]
pub fn won<T>(attempt: ticklease::Result<Attempt<T>>) -> T {
    match attempt.unwrap() {
        Attempt::Granted(grant) => grant,
        Attempt::Skipped(skip) => panic!("skipped: {skip}"),
    }
}

#[track_caller]
pub fn reason<T>(attempt: ticklease::Result<Attempt<T>>) -> SkipReason {
    attempt.unwrap().skipped().expect("it was granted").reason
}

#[track_caller]
pub fn kind<T>(result: ticklease::Result<T>) -> ErrorKind {
    result.err().expect("it succeeded").kind()
}

/// Checks that a client works: a tick and a lease on several keys.
pub async fn exercise(client: &Client) {
    exercise_with(client, vec![unique("{a}"), unique("}b")]).await;
}

async fn exercise_with(client: &Client, keys: Vec<String>) {
    let job = client.job(&unique("job"), rarely()).unwrap();
    let tick = won(job.try_tick().await);
    tick.renew().await.unwrap();
    assert!(tick.release().await.unwrap());
    assert_eq!(reason(job.try_tick().await), SkipReason::AlreadyRan);
    assert!(take(client, keys, &long()).await.release().await.unwrap());
}

pub async fn connect(url: &str) -> ticklease::Result<Client> {
    Client::builder(url).namespace(unique("t")).timeout(secs(20)).connect().await
}

/// A list that tasks add to.
#[derive(Debug)]
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Clone for Log<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, item: T) {
        self.0.lock().push(item);
    }

    pub fn all(&self) -> Vec<T> {
        self.0.lock().clone()
    }

    pub fn len(&self) -> usize {
        self.0.lock().len()
    }
}

impl Log<Timestamp> {
    /// Work that notes its tick and succeeds.
    pub fn work(&self) -> impl Fn(Tick) -> std::future::Ready<Result<(), String>> + use<> {
        let log = self.clone();
        move |tick| {
            log.push(tick.at());
            std::future::ready(Ok(()))
        }
    }

    #[track_caller]
    pub fn assert_no_tick_twice(&self) {
        let ticks = self.all();
        assert!(ticks.is_sorted_by(|a, b| a < b), "a tick ran twice or out of order: {ticks:?}");
    }

    #[track_caller]
    pub fn assert_every(&self, period: Duration) {
        let ticks = self.all();
        assert!(
            ticks.is_sorted_by(|a, b| *a + period == *b),
            "a tick is missing or ran twice: {ticks:?}"
        );
    }
}
