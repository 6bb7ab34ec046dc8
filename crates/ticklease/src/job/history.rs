//! Reading a job's history.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;
use ticklease_core::{Key, Result, Timestamp};

use super::{Job, account::View, archive::read_block};
use crate::{
    Client, Outcome,
    env::between,
    record::{
        Claim, Record,
        log::{BLOCK, Logged},
    },
    space::{history_key, user_key},
    store::Store,
};

/// How many blocks one call reads.
const BLOCKS_AT_ONCE: u64 = 16;

/// One attempt at one tick, or a gap of ticks with no run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// The tick, or a gap's first. For an extra run it is the time of the request.
    pub tick: Timestamp,
    /// 1 for the first attempt, and 0 for a gap.
    pub attempt: u32,
    /// Why it ran: `schedule`, `catch_up`, `trigger` or `force`. A gap has `schedule`.
    pub cause: String,
    /// The client that claimed it.
    pub owner: Option<String>,
    /// When it was claimed.
    pub started: Option<Timestamp>,
    /// When it was finished, if it was.
    pub ended: Option<Timestamp>,
    /// `running`, `success`, `failure`, `abandoned`, `lost` or `handed_over`. For a gap, `missed`,
    /// or `unknown` if a replica of 0.1 may have run its ticks. Later releases may add words.
    pub outcome: String,
    /// The failure's text, up to 2 KiB, or why a gap's ticks were given up.
    pub error: Option<String>,
    /// How many ticks it stands for: 1, unless it is a gap.
    pub count: u64,
    /// A gap's last tick. For a run it is the tick.
    pub last_tick: Timestamp,
    /// Whether it is an extra run, and not one of the schedule's ticks.
    pub extra: bool,
}

impl HistoryEntry {
    fn of(entry: Logged) -> Self {
        Self {
            tick: entry.tick(),
            attempt: entry.attempt.unwrap_or(entry.gap.is_none().into()),
            cause: entry.cause().into(),
            started: entry.started(),
            ended: entry.ended(),
            outcome: entry.outcome().into(),
            count: entry.count(),
            last_tick: entry.last_tick(),
            extra: entry.extra,
            owner: entry.owner,
            error: entry.error,
        }
    }

    /// How long the run took, if it has ended.
    pub fn duration(&self) -> Option<Duration> {
        Some(between(self.started?, self.ended?))
    }
}

/// Reads one job's history. It remembers the blocks' entries, which never change.
#[derive(Default)]
pub(super) struct HistoryReader {
    /// By the history's id and the entry's number.
    archived: BTreeMap<(i64, u64), Logged>,
}

impl HistoryReader {
    /// The newest `limit` entries, newest first. They end at the first that is gone, so that none
    /// shows a failure without the success that followed it.
    pub(super) async fn newest(
        &mut self,
        store: &Store,
        job: &Key,
        record: &Record,
        limit: usize,
    ) -> Result<Vec<Logged>> {
        let (log, keep) = (&record.history, record.options.history);
        let limit = limit.min(keep as usize);
        let running = |open: &Claim| {
            Logged::run(&Claim { outcome: Some(Outcome::Running.as_str().into()), ..open.clone() })
        };
        let mut entries: Vec<_> = record.open.iter().map(running).take(limit).collect();
        let wanted = log.kept((limit - entries.len()) as u32);
        for number in wanted.clone().rev() {
            if log.get(number).is_none() && !self.archived.contains_key(&(log.id, number)) {
                let last = number / BLOCK;
                let blocks =
                    (wanted.start / BLOCK).max(last.saturating_sub(BLOCKS_AT_ONCE - 1))..=last;
                let keys = blocks
                    .filter(|block| log.has_block(*block))
                    .map(|block| history_key(job, log.id, block));
                for entry in store.entries(&keys.collect::<Result<Vec<_>>>()?).await? {
                    let numbered = |(number, entry): (String, Logged)| {
                        Some(((log.id, number.parse().ok()?), entry))
                    };
                    self.archived
                        .extend(read_block(&entry)?.entries.into_iter().filter_map(numbered));
                }
            }
            let Some(entry) = log.get(number).or(self.archived.get(&(log.id, number))) else {
                break;
            };
            entries.push(entry.clone());
        }
        Ok(entries)
    }
}

impl Client {
    /// Up to `limit` entries of the history of the job called `name`, newest first. It is empty if
    /// the store knows no such job.
    pub async fn history(&self, name: &str, limit: usize) -> Result<Vec<HistoryEntry>> {
        let (store, key) = (&self.0.store, user_key(name)?);
        let view = View::of(&store.entry(&key).await?, store.time())?;
        let entries = HistoryReader::default().newest(store, &key, &view.record, limit).await?;
        Ok(entries.into_iter().map(HistoryEntry::of).collect())
    }
}

impl Job {
    /// Does [`Client::history`] for this job.
    pub async fn history(&self, limit: usize) -> Result<Vec<HistoryEntry>> {
        self.0.client.history(self.name(), limit).await
    }
}
