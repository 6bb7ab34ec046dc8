//! A job's history, as it is stored.
//!
//! Entries are numbered from 0. The newest are in the record, so that a claim or a release writes
//! them in its own step. Older ones move to blocks under keys of their own, so that the record
//! stays small. Only the newest entry can still change.

use std::{collections::BTreeMap, ops::Range};

use serde::{Deserialize, Serialize};
use ticklease_core::Timestamp;

use super::{
    claim::{Claim, HANDED_OVER},
    requests::Ticks,
    settings::StoredSchedule,
};
use crate::{
    Outcome,
    codec::{Other, cut, is_default, json_bytes},
};

/// The entries of a block.
pub(crate) const BLOCK: u64 = 16;
/// With more text than this, entries leave the record before their block is full.
const HEAVY_BYTES: usize = 1024;
/// The record's limits, which only blocks that cannot be written let it reach.
const MOST_ENTRIES: usize = 64;
const MOST_BYTES: usize = 16 * 1024;
/// How many of a gap's ticks are remembered as run.
const MOST_RAN: usize = 256;

pub(crate) const MISSED: &str = "missed";

/// A run, or a gap of ticks with no known run. Every poll reads some, hence the short names.
/// Times are in microseconds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Logged {
    #[serde(rename = "t")]
    tick: i64,
    /// From the tick to the start.
    #[serde(rename = "s", skip_serializing_if = "Option::is_none")]
    start: Option<i64>,
    /// From the start to the end.
    #[serde(rename = "d", skip_serializing_if = "Option::is_none")]
    duration: Option<i64>,
    #[serde(rename = "by", skip_serializing_if = "Option::is_none")]
    pub(crate) owner: Option<String>,
    /// `None` for 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) attempt: Option<u32>,
    /// `None` for `schedule`.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    /// `None` for `success`.
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) extra: bool,
    /// As in [`Claim`].
    #[serde(default, skip_serializing_if = "is_default")]
    again: bool,
    /// A gap's last tick, and how many it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) gap: Option<(Timestamp, u64)>,
    /// The schedule whose ticks a gap has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) schedule: Option<Box<StoredSchedule>>,
    /// As in [`Claim`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) unseen_from: Option<Timestamp>,
    #[serde(flatten)]
    other: Other,
}

fn time(micros: i64) -> Option<Timestamp> {
    Timestamp::from_microsecond(micros).ok()
}

impl Logged {
    pub(crate) fn run(claim: &Claim) -> Self {
        let (tick, started) = (claim.tick.as_microsecond(), claim.started.as_microsecond());
        let unless = |usual: &str, word: &str| (word != usual).then(|| cut(word, 64).into());
        let outcome = claim.outcome.as_deref().unwrap_or(Outcome::Lost.as_str());
        Self {
            tick,
            start: Some(started - tick),
            duration: claim.ended.map(|ended| ended.as_microsecond() - started),
            owner: Some(cut(&claim.owner, 256).into()),
            attempt: Some(claim.number()).filter(|number| *number != 1),
            cause: unless("schedule", claim.cause()),
            outcome: unless(Outcome::Success.as_str(), outcome),
            error: claim.error.as_deref().map(|error| cut(error, 3 * 1024).into()),
            extra: claim.extra,
            again: claim.again,
            unseen_from: claim.unseen_from,
            ..Self::default()
        }
    }

    /// `count` ticks, from `first` to `last`.
    pub(crate) fn gap(
        [first, last]: [Timestamp; 2],
        count: u64,
        outcome: &str,
        why: Option<&str>,
    ) -> Self {
        Self {
            tick: first.as_microsecond(),
            outcome: Some(outcome.into()),
            error: why.map(Into::into),
            gap: Some((last, count)),
            ..Self::default()
        }
    }

    pub(crate) fn tick(&self) -> Timestamp {
        time(self.tick).unwrap_or_default()
    }

    pub(crate) fn last_tick(&self) -> Timestamp {
        self.gap.map_or(self.tick(), |(last, _)| last)
    }

    pub(crate) fn count(&self) -> u64 {
        self.gap.map_or(1, |(_, count)| count)
    }

    pub(crate) fn started(&self) -> Option<Timestamp> {
        time(self.tick.checked_add(self.start?)?)
    }

    pub(crate) fn ended(&self) -> Option<Timestamp> {
        time(self.tick.checked_add(self.start?)?.checked_add(self.duration?)?)
    }

    pub(crate) fn cause(&self) -> &str {
        self.cause.as_deref().unwrap_or("schedule")
    }

    pub(crate) fn outcome(&self) -> &str {
        self.outcome.as_deref().unwrap_or(Outcome::Success.as_str())
    }

    /// Whether it is a run that was made even if its tick had succeeded.
    pub(crate) fn may_follow_success(&self) -> bool {
        self.again || (self.cause() == "force" && self.attempt.is_some())
    }

    fn text_bytes(&self) -> usize {
        self.error.as_ref().map_or(0, |error| error.chars().map(json_bytes).sum())
    }
}

/// The value under a block's key: its entries by number.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Block {
    /// With text for keys, as JSON has no other.
    pub(crate) entries: BTreeMap<String, Logged>,
    #[serde(flatten)]
    other: Other,
}

/// The latest gap of missed ticks, for the job's status.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Missed {
    pub(crate) first: Timestamp,
    pub(crate) last: Timestamp,
    /// How many of them have not been run since.
    pub(crate) count: u64,
    /// The number of its entry. It leaves the status when that leaves the history.
    entry: u64,
    /// The latest of those that have been run since, so that a second run is not counted.
    #[serde(default, skip_serializing_if = "is_default")]
    ran: Ticks,
    #[serde(flatten)]
    other: Other,
}

impl Missed {
    fn note_run(&mut self, tick: Timestamp) {
        if let (Err(place), true) =
            (self.ran.binary_search(&tick), (self.first..=self.last).contains(&tick))
        {
            self.count = self.count.saturating_sub(1);
            self.ran.0.insert(place, tick);
            self.ran.0.drain(..self.ran.len().saturating_sub(MOST_RAN));
        }
    }
}

/// The part of the history that is in the record.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Log {
    /// Part of the blocks' keys. It tells them from those of a deleted job of the same name.
    pub(crate) id: i64,
    /// The number of the first entry in `recent`.
    first: u64,
    recent: Vec<Logged>,
    /// The blocks that may exist: the first, and the one after the last.
    #[serde(skip_serializing_if = "is_default")]
    blocks: (u64, u64),
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) missed: Option<Missed>,
    #[serde(flatten)]
    other: Other,
}

/// What to do to a history's blocks.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Archiving {
    pub(crate) id: i64,
    /// The numbers of the entries to write.
    pub(crate) entries: Range<u64>,
    /// The blocks to delete.
    pub(crate) unwanted: Range<u64>,
}

impl Log {
    fn end(&self) -> u64 {
        self.first.saturating_add(self.recent.len() as u64)
    }

    /// The numbers of the entries that a history of `keep` has.
    pub(crate) fn kept(&self, keep: u32) -> Range<u64> {
        self.end().saturating_sub(keep.into())..self.end()
    }

    /// The entry, if it is still in the record.
    pub(crate) fn get(&self, number: u64) -> Option<&Logged> {
        self.recent.get(usize::try_from(number.checked_sub(self.first)?).ok()?)
    }

    pub(crate) fn has_block(&self, block: u64) -> bool {
        (self.blocks.0..self.blocks.1).contains(&block)
    }

    /// Whether nothing will read or delete this block of the history `id`. The job was deleted, or
    /// has moved on, while the block was being written.
    pub(crate) fn is_done_with(&self, id: i64, block: u64) -> bool {
        id != self.id || (block < self.first / BLOCK && !self.has_block(block))
    }

    fn text_bytes(&self) -> usize {
        self.recent.iter().map(Logged::text_bytes).sum()
    }

    fn push(&mut self, entry: Logged, keep: u32) {
        if self.end() == 0 {
            self.id = entry.started().unwrap_or(entry.tick()).as_microsecond();
        }
        self.recent.push(entry);
        while self.recent.len() > MOST_ENTRIES.min(keep as usize) || self.text_bytes() > MOST_BYTES
        {
            self.recent.remove(0);
            self.first = self.first.saturating_add(1);
        }
        let oldest = self.kept(keep.max(20)).start;
        self.missed.take_if(|missed| missed.entry < oldest || missed.count == 0);
    }

    pub(super) fn push_run(&mut self, run: Logged, keep: u32) {
        let fills_a_gap = run.attempt.is_none() && !run.extra && run.outcome() != HANDED_OVER;
        if let Some(missed) = self.missed.as_mut().filter(|_| fills_a_gap) {
            missed.note_run(run.tick());
        }
        self.push(run, keep);
    }

    /// Adds a gap, or extends the newest entry if that is one of the same kind that it `follows`.
    pub(crate) fn push_gap(
        &mut self,
        mut gap: Logged,
        keep: u32,
        follows: impl Fn(Timestamp) -> bool,
    ) {
        let continues = |newest: &mut Logged| {
            (&newest.outcome, &newest.error, &newest.schedule)
                == (&gap.outcome, &gap.error, &gap.schedule)
                && newest.gap.is_some_and(|(last, _)| follows(last))
        };
        if let Some(newest) = self.recent.pop_if(continues) {
            let count = newest.count().saturating_add(gap.count());
            gap = Logged { gap: Some((gap.last_tick(), count)), ..newest };
        }
        if gap.outcome() == MISSED {
            let (first, last, count) = (gap.tick(), gap.last_tick(), gap.count());
            let (entry, ran, other) = (self.end(), Ticks::default(), Other::new());
            self.missed = Some(Missed { first, last, count, entry, ran, other });
        }
        self.push(gap, keep);
    }

    /// Whether an entry that is still in the record is a success of `tick`.
    pub(crate) fn shows_success(&self, tick: Timestamp) -> bool {
        self.recent.iter().any(|it| it.tick() == tick && !it.extra && it.outcome.is_none())
    }

    pub(super) fn shows_lost(&self, claim: &Claim) -> bool {
        let lost = Logged::run(&Claim { outcome: None, ended: None, error: None, ..claim.clone() });
        self.recent.contains(&lost)
    }

    /// Whether the entries have piled up, as they do if no run gets to its release.
    pub(crate) fn is_overfull(&self) -> bool {
        self.recent.len() as u64 > 2 * BLOCK || self.text_bytes() > MOST_BYTES / 2
    }

    /// What is due to be done to the blocks, if anything.
    pub(crate) fn archiving(&self, keep: u32) -> Option<Archiving> {
        // The newest entry stays, since a gap may grow.
        let settled = self.end().saturating_sub(1);
        let end = if self.text_bytes() > HEAVY_BYTES {
            settled
        } else if u64::from(keep) > BLOCK {
            settled / BLOCK * BLOCK
        } else {
            0
        };
        let entries = self.first..end.max(self.first);
        let first_wanted = if keep == 0 { u64::MAX } else { self.kept(keep).start / BLOCK };
        let unwanted = self.blocks.0..first_wanted.min(self.blocks.1).max(self.blocks.0);
        // One unwanted block waits for the next write, unless no write will come.
        let is_due = !entries.is_empty()
            || unwanted.end - unwanted.start > u64::from(u64::from(keep) > BLOCK);
        is_due.then_some(Archiving { id: self.id, entries, unwanted })
    }

    /// Notes that `done` was done. That is harmless to repeat.
    pub(crate) fn archived(&mut self, done: &Archiving) {
        let Archiving { id, entries, unwanted } = done;
        if *id != self.id || entries.end > self.end() {
            return;
        }
        self.blocks.0 = self.blocks.0.max(unwanted.end);
        if entries.end > self.first {
            if self.blocks.0 >= self.blocks.1 {
                self.blocks.0 = entries.start / BLOCK;
            }
            self.blocks.1 = entries.end.div_ceil(BLOCK);
            self.recent.drain(..(entries.end - self.first) as usize);
            self.first = entries.end;
        }
    }
}

#[cfg(test)]
mod tests;
