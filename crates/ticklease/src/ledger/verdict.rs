//! What a verdict deletes: functions of a target, a record and a time. No I/O.

use std::{collections::HashSet, time::Duration};

use serde::Serialize;
use ticklease_core::Timestamp;

use super::stored::{RecordValue, TargetValue};
use crate::env::between;

/// What a probe learned of a target.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It answered, and still needs the records with these ids. The others are deleted;
    /// tombstones among them only if the target is not marked down.
    Alive(HashSet<Vec<u8>>),
    /// It no longer exists. All its records are deleted, tombstones too.
    Gone,
    /// It is down. It is marked so, and its ordinary records are deleted. A tombstone stays for
    /// the retention, from the later of the first failure and its own last write.
    Unreachable,
    /// Nothing was learned. Only what has outlived a retention already running is deleted.
    Unknown,
}

impl Verdict {
    /// [`Verdict::Alive`], from any ids.
    pub fn alive<T: Into<Vec<u8>>>(ids: impl IntoIterator<Item = T>) -> Self {
        Self::Alive(ids.into_iter().map(Into::into).collect())
    }
}

/// How the sweep of one target ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SweepOutcome {
    /// [`Verdict::Alive`] was applied.
    Alive,
    /// [`Verdict::Gone`] was applied.
    Gone,
    /// [`Verdict::Unreachable`] was applied.
    Unreachable,
    /// [`Verdict::Unknown`] was applied, or the probe failed or timed out.
    Unknown,
    /// The budget ran out before its probe began, or before it ended.
    OutOfBudget,
    /// The target was resumed or removed meanwhile, so the rest of the verdict was dropped.
    Superseded,
    /// The store failed, or one of the target's values is damaged.
    Failed,
}

pub(super) struct DeletionRule {
    pub(super) verdict: Verdict,
    pub(super) retention: Duration,
    /// The store's time when the probe began. A retention must have run out by then.
    pub(super) now: Timestamp,
}

impl DeletionRule {
    fn has_outlived(&self, start: Timestamp) -> bool {
        start <= self.now && between(start, self.now) >= self.retention
    }

    pub(super) fn deletes(&self, target: &TargetValue, id: &[u8], record: &RecordValue) -> bool {
        let outlived =
            target.down_since.is_some_and(|down| self.has_outlived(down.max(record.written)));
        record.pins.is_empty()
            && match &self.verdict {
                Verdict::Alive(needed) => {
                    !needed.contains(id) && (!record.tombstone || target.down_since.is_none())
                }
                Verdict::Gone => true,
                Verdict::Unreachable => !record.tombstone || outlived,
                Verdict::Unknown => outlived,
            }
    }

    /// Whether the target's mark, or its time without records, has lasted the retention.
    pub(super) fn has_lapsed(&self, target: &TargetValue) -> bool {
        target.down_since.or(target.empty_since).is_some_and(|start| self.has_outlived(start))
    }

    /// Whether the target itself answered for its records.
    pub(super) fn is_definite(&self) -> bool {
        matches!(self.verdict, Verdict::Alive(_) | Verdict::Gone)
    }
}

#[cfg(test)]
mod tests;
