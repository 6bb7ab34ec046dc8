//! The operations on a namespace's rows: read the clock, read the rows, decide, write if unchanged.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use ticklease_core::{
    Entry, Key, Page, Renewal, Reply, Result, Timestamp,
    kit::{Lane, Step, sorted},
    limits,
};
use tokio::time::timeout;

use crate::{
    batch::Batch,
    cluster::Cluster,
    config::Config,
    link::Link,
    round::{Answer, Call, Decision, Round},
    row::Snapshot,
    schema,
};

/// The most keys in a round, and the most bytes of values that it writes. Cassandra refuses a
/// transaction of over 16 MiB.
const ROUND_KEYS: usize = 256;
const ROUND_BYTES: usize = limits::COMMIT_BYTES;
/// The rows in a page's first read, and the most in a later one. The server limits only rows, and
/// each may have the largest value.
const FIRST_ROWS: usize = 16;
const MOST_ROWS: usize = 128;
/// Each conflict in a row multiplies a round's lead by 4, up to this many times.
const MOST_CONFLICTS: u32 = 5;
/// About one deleted row in this many has the tombstones around it merged.
const DELETES_PER_MERGE: usize = 64;

/// For each call, `None` if nothing was applied and it is to be made again.
type Answers = Vec<Option<Result<Reply<Answer>>>>;

pub(crate) struct Table {
    pub(crate) config: Arc<Config>,
    pub(crate) cluster: Arc<Cluster>,
    /// How many transactions in a row have found their rows or the counter changed.
    conflicts: AtomicU32,
}

impl Table {
    pub(crate) async fn open(config: Arc<Config>) -> Result<Arc<Self>> {
        let cluster = Cluster::open(config.clone()).await?;
        let table = Self { config, cluster, conflicts: AtomicU32::default() };
        schema::once_served(&table.config, || table.snapshot(Lane::Calls, Vec::new())).await?;
        Ok(table.into())
    }

    /// Tries once to serve the calls in one transaction.
    pub(crate) async fn round(self: Arc<Self>, calls: Vec<Arc<Call>>) -> Result<Answers> {
        let (fitting, keys) = fitting(&calls);
        let snapshot = self.snapshot(Lane::Calls, keys).await?;
        let mut round = Round::new(&snapshot, self.lead());
        let decisions: Vec<Decision> = fitting.iter().map(|call| round.decide(call)).collect();
        let batch = Batch::of_round(&self.config.namespace, &round)?;
        let has_writes = !batch.writes.is_empty();
        let written = self.write(Lane::Calls, batch).await;
        match written {
            Ok(true) if has_writes => {
                self.conflicts.store(0, Ordering::Relaxed);
                // The calls are served, whatever becomes of this.
                let _ = timeout(self.config.timeout / 10, self.merge_tombstones(&round)).await;
            }
            Ok(false) => _ = self.conflicts.fetch_add(1, Ordering::Relaxed),
            _ => {}
        }
        let answer = |Decision { answer, needs_write }| match &written {
            Ok(false) if needs_write => None,
            Err(error) if needs_write => Some(Err(error.clone())),
            _ => Some(answer.map(|answer| Reply::at(snapshot.now, answer))),
        };
        let mut answers: Answers = decisions.into_iter().map(answer).collect();
        answers.resize_with(calls.len(), || None);
        Ok(answers)
    }

    /// A deleted row leaves a tombstone for days, and Cassandra fails a read that meets 100,000, as
    /// the listing of a busy semaphore soon would. So now and then the whole gap around a deleted row
    /// is deleted, which leaves one. It is by chance, since a client may live for a single lease.
    async fn merge_tombstones(&self, round: &Round<'_>) -> Result<()> {
        let deleted: Vec<&Entry> = round.entries.values().filter(|it| it.is_empty()).collect();
        let chosen = deleted.get(fastrand::usize(..DELETES_PER_MERGE.max(deleted.len())));
        let (Some(key), Some(count)) = (chosen.map(|it| it.key.clone()), round.count()) else {
            return Ok(());
        };
        let neighbours = |link: Arc<Link>| async move { link.neighbours(&key).await };
        let gap = self.cluster.request(Lane::Calls, neighbours).await?;
        self.write(Lane::Calls, Batch::of_gap(&self.config.namespace, gap, count)).await.map(drop)
    }

    /// Grows with each conflict, so that a client far from the nodes is not always beaten to the
    /// counter by one that is near.
    fn lead(&self) -> i64 {
        let least = 4_i64.pow(self.conflicts.load(Ordering::Relaxed).min(MOST_CONFLICTS));
        fastrand::i64(least..2 * least) - 1
    }

    pub(crate) async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let (mut parts, mut renewed) = (vec![batch], Vec::new());
        while let Some(part) = parts.pop() {
            let keys = sorted(part.iter().flat_map(|renewal| renewal.keys.iter()));
            let snapshot = self.snapshot(Lane::Renewals, keys.clone()).await?;
            let entries = keys.iter().map(|key| snapshot.entry(key)).collect::<Result<Vec<_>>>()?;
            // A renewal draws no number.
            let mut step = Step::new(snapshot.now, 0, entries);
            let answers = step.renew(part);
            let writes =
                Batch::of_renewals(&self.config.namespace, &snapshot, step.into_changes())?;
            if self.write(Lane::Renewals, writes).await? {
                renewed.extend(answers);
            } else {
                // Some lease has changed. In halves, those that keep changing do not starve the rest.
                let (first, second) = part.split_at(part.len() / 2);
                parts.extend([second, first].into_iter().filter(|half| !half.is_empty()));
            }
        }
        Ok(Reply::untimed(renewed))
    }

    pub(crate) async fn page(&self, page: &Page) -> Result<Reply<Vec<Entry>>> {
        let now = self.time(Lane::Calls).await?;
        // The counter's row sorts before every entry.
        let (mut start, end) = (page.start().max("\u{1}".into()), page.end());
        let (mut entries, mut bytes, mut limit) = (Vec::new(), 0, FIRST_ROWS.min(page.limit));
        while start < end {
            let (from, to) = (start.clone(), end.clone());
            let range = move |link: Arc<Link>| async move { link.range(&from, &to, limit).await };
            let rows = self.cluster.request(Lane::Calls, range).await?;
            let (is_last, mut largest) = (rows.len() < limit, 1);
            for (key, row) in rows {
                start = format!("{key}\u{1}");
                let key = Key::from_stored(key.as_bytes())?;
                let entry = page.listed(key.clone(), row.entry(&key))?.at(now);
                (bytes, largest) = (bytes + entry.value_bytes(), largest.max(entry.value_bytes()));
                entries.extend(Some(entry).filter(|entry| !entry.is_empty()));
                if entries.len() >= page.limit || bytes >= page.max_bytes {
                    return Ok(Reply::at(now, entries));
                }
            }
            if is_last {
                break;
            }
            let room = (page.max_bytes - bytes).div_ceil(largest);
            limit = (limit * 4).min(MOST_ROWS).min(room);
        }
        Ok(Reply::at(now, entries))
    }

    async fn time(&self, lane: Lane) -> Result<Timestamp> {
        self.cluster.request(lane, |link| async move { link.time().await }).await
    }

    /// Renewals leave the values out.
    async fn snapshot(&self, lane: Lane, keys: Vec<Key>) -> Result<Snapshot> {
        let now = self.time(lane).await?;
        let rows = self.cluster.request(lane, move |link| async move {
            match lane {
                Lane::Calls => link.rows(&keys).await,
                Lane::Renewals => link.holders(&keys).await,
            }
        });
        Snapshot::new(now, rows.await?)
    }

    async fn write(&self, lane: Lane, batch: Batch) -> Result<bool> {
        if batch.writes.is_empty() {
            return Ok(true);
        }
        self.cluster.request(lane, |link| async move { link.write(&batch).await }).await
    }
}

/// The first calls that fit in a round, at least one, and their keys.
fn fitting(calls: &[Arc<Call>]) -> (&[Arc<Call>], Vec<Key>) {
    let (mut keys, mut bytes) = (Vec::new(), 0);
    for (count, call) in calls.iter().enumerate() {
        let more = call.keys();
        bytes += call.value_bytes();
        if count > 0 && (keys.len() + more.len() > ROUND_KEYS || bytes > ROUND_BYTES) {
            return (&calls[..count], sorted(&keys));
        }
        keys.extend(more);
    }
    (calls, sorted(&keys))
}
