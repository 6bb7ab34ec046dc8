//! Calls on one record.

use std::{
    collections::BTreeSet,
    ops::ControlFlow::{self, Break, Continue},
};

use serde::Serialize;
use ticklease_core::{Commit, Committed, Condition, Key, Result, Timestamp, Value};

use super::{
    Ledger,
    stored::{RecordValue, Seen, TargetValue, entry_of},
};
use crate::{Lease, update::Conflicts};

/// One record of a target.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LedgerRecord {
    /// Whether it is a tombstone, which bars its id from being admitted.
    pub tombstone: bool,
    /// When it was last put, admitted or tombstoned.
    pub written: Timestamp,
    /// How many live pins it has.
    pub pins: usize,
}

/// A record and its target, read together. The record is without its void pins.
pub(super) struct Draft {
    pub(super) target: Seen<TargetValue>,
    pub(super) record: Seen<RecordValue>,
}

impl Ledger {
    /// The record with this id (1 to 256 bytes), if the target has one.
    pub async fn get(&self, target: &str, id: &[u8]) -> Result<Option<LedgerRecord>> {
        let Draft { record, .. } = self.draft(target, id).await?;
        let RecordValue { tombstone, written, pins, .. } = &record.value;
        Ok(record.exists().then_some(LedgerRecord {
            tombstone: *tombstone,
            written: *written,
            pins: pins.len(),
        }))
    }

    /// Adds an ordinary record, or refreshes the one that is there. A tombstone stays one.
    pub async fn put(&self, target: &str, id: &[u8]) -> Result<()> {
        self.change_record::<()>(target, id, None, |_| Continue(())).await.map(drop)
    }

    /// Makes the record a tombstone, adding it if need be. Returns false, and changes nothing,
    /// while the record is pinned.
    pub async fn tombstone(&self, target: &str, id: &[u8]) -> Result<bool> {
        let mark = |Draft { record, .. }: &mut Draft| {
            record.value.tombstone = true;
            if record.value.pins.is_empty() { Continue(()) } else { Break(()) }
        };
        Ok(self.change_record(target, id, None, mark).await?.is_continue())
    }

    async fn draft(&self, target: &str, id: &[u8]) -> Result<Draft> {
        let keys = [self.0.keys.target(target)?, self.0.keys.record(target, id)?];
        let entries = self.store().entries(&keys).await?;
        let mut record = [Seen::record(&entry_of(&keys[1], &entries))?];
        self.drop_void_pins(&mut record).await?;
        let [record] = record;
        Ok(Draft { target: Seen::target(&entry_of(&keys[0], &entries))?, record })
    }

    pub(super) async fn drop_void_pins(&self, records: &mut [Seen<RecordValue>]) -> Result<()> {
        let anchors = records.iter().flat_map(Seen::anchors).collect::<Result<BTreeSet<_>>>()?;
        let entries = self.store().entries(&Vec::from_iter(anchors)).await?;
        let live: BTreeSet<Key> = entries
            .into_iter()
            .filter(|entry| entry.holder.is_some())
            .map(|entry| entry.key)
            .collect();
        records
            .iter_mut()
            .for_each(|record| record.value.pins.retain(|pin| live.contains(&*pin.anchor)));
        Ok(())
    }

    /// Writes the record as `change` leaves it, unless that breaks off. The write depends on the
    /// record and its target being unchanged, and on the `lease`. Returns what it wrote.
    pub(super) async fn change_record<T>(
        &self,
        name: &str,
        id: &[u8],
        lease: Option<&Lease>,
        change: impl Fn(&mut Draft) -> ControlFlow<T>,
    ) -> Result<ControlFlow<T, Option<Value>>> {
        self.store().check_ledger_records()?;
        let mut conflicts = Conflicts::default();
        loop {
            let mut draft = self.draft(name, id).await?;
            if let Break(reason) = change(&mut draft) {
                return Ok(Break(reason));
            }
            let Draft { mut target, mut record } = draft;
            record.value.written = self.store().time().max(record.value.written);
            let mut writes = vec![record.put()?];
            let bytes = writes[0].bytes.clone();
            if !target.exists() || target.value.sealed || target.value.empty_since.is_some() {
                (target.value.sealed, target.value.empty_since) = (false, None);
                writes.push(target.put()?);
            }
            let commit = Commit::new(vec![target.unchanged(), record.unchanged()], writes);
            match self.commit_under(lease, commit).await? {
                Committed::Applied(version) => {
                    return Ok(Continue(
                        bytes.zip(version).map(|(bytes, it)| Value::new(bytes, it)),
                    ));
                }
                Committed::Refused(_) => conflicts.back_off(&self.store().env, &record.key).await?,
            }
        }
    }

    /// Commits on the further condition that `lease` is held, and fails if it is not.
    pub(super) async fn commit_under(
        &self,
        lease: Option<&Lease>,
        mut commit: Commit,
    ) -> Result<Committed> {
        let hold = lease.map(Lease::hold);
        commit.conditions.extend(hold.map(|hold| Condition::Held(hold.key().clone(), hold.id)));
        match (self.store().commit(&commit).await?, hold) {
            (Committed::Refused(entries), Some(hold))
                if entries.iter().any(|entry| entry.key == *hold.key()) =>
            {
                Err(hold.refused())
            }
            (committed, _) => Ok(committed),
        }
    }
}
