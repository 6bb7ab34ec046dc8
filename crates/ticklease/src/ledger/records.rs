//! Calls on one record.

use std::collections::BTreeSet;

use serde::Serialize;
use ticklease_core::{Commit, Committed, Condition, Key, Result, Timestamp};

use super::{
    Ledger,
    stored::{RecordValue, Seen, TargetValue, entry_of},
};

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
        self.store().check_ledger_records()?;
        while !self.save(self.draft(target, id).await?, None).await? {}
        Ok(())
    }

    /// Makes the record a tombstone, adding it if need be. Returns false, and changes nothing,
    /// while the record is pinned.
    pub async fn tombstone(&self, target: &str, id: &[u8]) -> Result<bool> {
        self.store().check_ledger_records()?;
        loop {
            let mut draft = self.draft(target, id).await?;
            if !draft.record.value.pins.is_empty() {
                return Ok(false);
            }
            draft.record.value.tombstone = true;
            if self.save(draft, None).await? {
                return Ok(true);
            }
        }
    }

    pub(super) async fn draft(&self, target: &str, id: &[u8]) -> Result<Draft> {
        let keys = [self.0.keys.target(target)?, self.0.keys.record(target, id)?];
        let entries = self.store().entries(&keys).await?;
        let mut record = [Seen::record(&entry_of(&keys[1], &entries))?];
        self.drop_void_pins(&mut record).await?;
        let [record] = record;
        Ok(Draft { target: Seen::target(&entry_of(&keys[0], &entries))?, record })
    }

    pub(super) async fn drop_void_pins(&self, records: &mut [Seen<RecordValue>]) -> Result<()> {
        let anchors: BTreeSet<&str> =
            records.iter().flat_map(|record| &record.value.pins).map(|pin| &*pin.anchor).collect();
        let anchors = anchors.into_iter().map(Key::new).collect::<Result<Vec<_>>>()?;
        let entries = self.store().entries(&anchors).await?;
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

    /// Writes the record, unless it or its target has changed or `also` does not hold.
    pub(super) async fn save(
        &self,
        Draft { mut target, mut record }: Draft,
        also: Option<Condition>,
    ) -> Result<bool> {
        record.value.written = self.store().time().max(record.value.written);
        let conditions = [target.unchanged(), record.unchanged()].into_iter().chain(also).collect();
        let mut writes = vec![record.put()?];
        if !target.exists() || target.value.sealed || target.value.empty_since.is_some() {
            (target.value.sealed, target.value.empty_since) = (false, None);
            writes.push(target.put()?);
        }
        Ok(matches!(
            self.store().commit(&Commit::new(conditions, writes)).await?,
            Committed::Applied(_)
        ))
    }
}
