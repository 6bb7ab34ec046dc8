//! One target's part in a sweep. Every write depends on the epoch and the records as they were
//! before the probe, and on the sweep's lease.

use ticklease_core::{Commit, Committed, Condition, Entry, Result, Timestamp, Write, limits};

use super::{
    Ledger, SweepOutcome, Verdict,
    stored::{RecordValue, Seen, TargetValue},
    verdict::DeletionRule,
};
use crate::{Lease, space::record_id, update::Conflicts};

/// The records in one commit, which also has conditions on the target and the lease.
const CHUNK: usize = limits::COMMIT_ITEMS - 2;

pub(super) struct Visit<'a> {
    ledger: &'a Ledger,
    lease: Option<&'a Lease>,
    /// As last seen.
    target: Seen<TargetValue>,
    /// Set by the first write, which comes right before the probe.
    epoch: Option<u64>,
    /// As they were before the probe.
    records: Vec<Seen<RecordValue>>,
    /// Since the last write that was applied.
    conflicts: Conflicts,
}

enum Written {
    Yes,
    /// These records have changed, or the target has within its epoch. Decide again.
    Refused(Vec<Entry>),
    Superseded,
}

impl<'a> Visit<'a> {
    pub(super) async fn read(
        ledger: &'a Ledger,
        target: &Entry,
        lease: Option<&'a Lease>,
    ) -> Result<Self> {
        let (target, (epoch, records, conflicts)) = (Seen::target(target)?, Default::default());
        let mut visit = Self { ledger, lease, target, epoch, records, conflicts };
        visit.records = visit.list().await?;
        Ok(visit)
    }

    async fn list(&self) -> Result<Vec<Seen<RecordValue>>> {
        let keys = &self.ledger.0.keys;
        let entries = self
            .ledger
            .store()
            .scan(&keys.records(keys.target_name(&self.target.key)), |_| true)
            .await?;
        let mut records = entries.iter().map(Seen::record).collect::<Result<Vec<_>>>()?;
        self.ledger.drop_void_pins(&mut records).await?;
        Ok(records)
    }

    async fn write(
        &mut self,
        mut conditions: Vec<Condition>,
        writes: Vec<Write>,
    ) -> Result<Written> {
        conditions.push(self.target.unchanged());
        let writes_target = writes.iter().any(|write| write.key == self.target.key);
        let commit = Commit::new(conditions, writes);
        let entries = match self.ledger.commit_under(self.lease, commit).await? {
            Committed::Refused(entries) => entries,
            Committed::Applied(version) => {
                self.conflicts = Conflicts::default();
                self.target.version = if writes_target { version } else { self.target.version };
                return Ok(Written::Yes);
            }
        };
        self.conflicts.back_off(&self.ledger.store().env, &self.target.key).await?;
        if let Some(entry) = entries.iter().find(|entry| entry.key == self.target.key) {
            self.target = Seen::target(entry)?;
        }
        let is_same_epoch = self.epoch.is_none_or(|epoch| self.target.value.epoch == Some(epoch));
        Ok(if self.target.exists() && is_same_epoch {
            Written::Refused(entries)
        } else {
            Written::Superseded
        })
    }

    /// Changes the target. False if it has left the epoch.
    pub(super) async fn change(&mut self, change: impl Fn(&mut TargetValue)) -> Result<bool> {
        loop {
            let mut changed = self.target.clone();
            change(&mut changed.value);
            match self.write(Vec::new(), vec![changed.put()?]).await? {
                Written::Yes => {
                    (self.epoch, self.target.value) = (changed.value.epoch, changed.value);
                    return Ok(true);
                }
                Written::Refused(_) => {}
                Written::Superseded => return Ok(false),
            }
        }
    }

    /// Applies the verdict of a probe that began at `began`, counting in `deleted`.
    pub(super) async fn apply(
        mut self,
        verdict: Verdict,
        began: Timestamp,
        deleted: &mut usize,
    ) -> Result<SweepOutcome> {
        let outcome = match verdict {
            Verdict::Alive(_) => SweepOutcome::Alive,
            Verdict::Gone => SweepOutcome::Gone,
            Verdict::Unreachable => SweepOutcome::Unreachable,
            Verdict::Unknown => SweepOutcome::Unknown,
        };
        let (now, rule) = (
            self.ledger.store().time(),
            DeletionRule { verdict, retention: self.ledger.0.options.retention, now: began },
        );
        let applied = (outcome != SweepOutcome::Unreachable
            || self.change(|target| _ = target.down_since.get_or_insert(now)).await?)
            && self.delete(&rule, deleted).await?
            && self.retire(&rule, *deleted == self.records.len()).await?;
        Ok(if applied { outcome } else { SweepOutcome::Superseded })
    }

    async fn delete(&mut self, rule: &DeletionRule, deleted: &mut usize) -> Result<bool> {
        let is_to_delete = |target: &TargetValue, record: &Seen<RecordValue>| {
            rule.deletes(target, &record_id(&record.key), &record.value)
        };
        let to_delete: Vec<_> = self
            .records
            .iter()
            .filter(|record| is_to_delete(&self.target.value, record))
            .cloned()
            .collect();
        for chunk in to_delete.chunks(CHUNK) {
            let mut chunk = chunk.to_vec();
            loop {
                // The target may have been marked down meanwhile, which spares its tombstones.
                chunk.retain(|record| is_to_delete(&self.target.value, record));
                if chunk.is_empty() {
                    break;
                }
                let deletes =
                    chunk.iter().map(|record| Write::delete(record.key.clone())).collect();
                match self.write(chunk.iter().map(Seen::unchanged).collect(), deletes).await? {
                    Written::Yes => *deleted += std::mem::take(&mut chunk).len(),
                    Written::Refused(changed) => {
                        chunk.retain(|record| changed.iter().all(|entry| entry.key != record.key))
                    }
                    Written::Superseded => return Ok(false),
                }
            }
        }
        Ok(true)
    }

    /// Drops a mark that has lasted the retention once no tombstone remains, and the target too
    /// if it is empty.
    async fn retire(&mut self, rule: &DeletionRule, looks_empty: bool) -> Result<bool> {
        if !rule.has_lapsed(&self.target.value) {
            let starts =
                looks_empty && rule.is_definite() && self.target.value.empty_since.is_none();
            return Ok(!starts || self.change(|target| target.empty_since = Some(rule.now)).await?);
        }
        // No commit can ask that a range be empty. So the target is sealed, the records are
        // listed, and the last write depends on the seal, which any later record breaks.
        if !self.change(|target| target.sealed = true).await? {
            return Ok(false);
        }
        let (left, mut unmarked) = (self.list().await?, self.target.clone());
        let is_marked = unmarked.value.down_since.is_some();
        if !rule.has_lapsed(&unmarked.value)
            || (is_marked && left.iter().any(|record| record.value.tombstone))
        {
            return Ok(true);
        }
        (unmarked.value.down_since, unmarked.value.empty_since, unmarked.value.sealed) =
            (None, None, false);
        let write = if left.is_empty() { Write::delete(unmarked.key) } else { unmarked.put()? };
        self.write(Vec::new(), vec![write]).await.map(|_| true)
    }
}
