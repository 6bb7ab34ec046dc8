//! Targets: their marks and their epochs.

use serde::Serialize;
use ticklease_core::{Result, Timestamp};

use super::{
    Ledger,
    stored::{Seen, TargetValue},
};
use crate::update::update;

/// What a ledger knows of one target.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LedgerTarget {
    /// The target's name.
    pub name: String,
    /// Grows with each [`resume`](Ledger::resume), and is never used again.
    pub epoch: u64,
    /// When it was first seen down, if it is marked down.
    pub down_since: Option<Timestamp>,
}

impl Ledger {
    /// The target called `name`, if the ledger has it.
    pub async fn target(&self, name: &str) -> Result<Option<LedgerTarget>> {
        Ok(self.show(&Seen::target(&self.store().entry(&self.0.keys.target(name)?).await?)?))
    }

    /// Every target, in byte order.
    pub async fn targets(&self) -> Result<Vec<LedgerTarget>> {
        let entries = self.store().scan(self.0.keys.targets(), |_| true).await?;
        entries
            .iter()
            .filter_map(|entry| Seen::target(entry).map(|target| self.show(&target)).transpose())
            .collect()
    }

    /// Marks the target down, so that nothing is admitted. A second call keeps the first time.
    /// Only [`resume`](Self::resume) and the end of the retention clear the mark.
    pub async fn mark_down(&self, target: &str) -> Result<()> {
        self.change_target(target, |value| _ = value.down_since.get_or_insert(self.store().time()))
            .await
    }

    /// Clears the mark and starts a new epoch, which voids the verdict of a probe under way.
    pub async fn resume(&self, target: &str) -> Result<()> {
        self.change_target(target, |value| {
            (value.epoch, value.down_since, value.empty_since) = (None, None, None)
        })
        .await
    }

    async fn change_target(&self, name: &str, change: impl Fn(&mut TargetValue)) -> Result<()> {
        update(self.store(), &self.0.keys.target(name)?, |entry| {
            let mut target = Seen::target(entry)?;
            change(&mut target.value);
            target.put().map(Some)
        })
        .await
    }

    fn show(&self, target: &Seen<TargetValue>) -> Option<LedgerTarget> {
        let name = self.0.keys.target_name(&target.key).into();
        Some(LedgerTarget { name, epoch: target.value.epoch?, down_since: target.value.down_since })
    }
}
