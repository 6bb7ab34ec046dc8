//! Pins: a process's word that it is using a record.

use std::{
    fmt,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use ticklease_core::{Commit, Committed, Condition, Key, Result};

use super::{
    Ledger,
    stored::{PinValue, Seen},
};
use crate::{Lease, lease::acquire, record::in_the_way, space::anchor_key, store::Store};

/// The answer to [`Ledger::admit`].
#[derive(Debug)]
#[must_use = "a pin that is dropped is finished"]
#[non_exhaustive]
pub enum Admission {
    /// The record is pinned.
    Admitted(Pin),
    /// The target is marked down.
    TargetDown,
    /// The id has a tombstone.
    Tombstoned,
}

/// Keeps a record from being swept or tombstoned, until it is finished or its process's lease
/// ends. Dropping it finishes it in the background.
pub struct Pin {
    ledger: Ledger,
    record: Key,
    id: String,
    anchor: Lease,
    /// Whether the store may have the pin.
    placed: AtomicBool,
}

impl Ledger {
    /// Pins the record, adding it if need be, unless the target is down or the id has a
    /// tombstone. Of an `admit` and a [`tombstone`](Self::tombstone) that race, exactly one wins.
    pub async fn admit(&self, target: &str, id: &[u8]) -> Result<Admission> {
        let (record, shared) = (self.0.keys.record(target, id)?, &self.0.client.0);
        shared.store.check_ledger_records()?;
        let pin_id = shared.store.env.lease_id()?.to_string();
        let pin = Pin {
            ledger: self.clone(),
            record,
            id: pin_id,
            anchor: self.anchor().await?,
            placed: AtomicBool::new(false),
        };
        let (target, id) = (target.to_owned(), id.to_vec());
        shared.background.shield(async move { pin.place(&target, &id).await }).await
    }

    async fn anchor(&self) -> Result<Lease> {
        let (shared, mut anchor) = (&self.0.client.0, self.0.anchor.lock().await);
        if let Some(lease) = anchor.as_ref().filter(|lease| lease.is_held()) {
            return Ok(lease.clone());
        }
        let keys = [anchor_key(&shared.store.env)?].into();
        Ok(anchor
            .insert(acquire(shared, &keys, Some(Duration::ZERO), &self.0.options.pins).await?)
            .clone())
    }
}

impl Pin {
    async fn place(self, target: &str, id: &[u8]) -> Result<Admission> {
        let anchor = self.anchor.hold().key().clone();
        loop {
            let mut draft = self.ledger.draft(target, id).await?;
            if draft.record.value.pins.iter().any(|pin| pin.id == self.id) {
                return Ok(Admission::Admitted(self));
            } else if draft.target.value.down_since.is_some() {
                return Ok(Admission::TargetDown);
            } else if draft.record.value.tombstone {
                return Ok(Admission::Tombstoned);
            }
            let pin = PinValue {
                id: self.id.clone(),
                anchor: anchor.as_str().into(),
                other: Default::default(),
            };
            draft.record.value.pins.push(pin);
            self.placed.store(true, Ordering::Release);
            if self
                .ledger
                .save(draft, Some(Condition::Held(anchor.clone(), self.anchor.id())))
                .await?
            {
                self.anchor.ensure_held()?;
                return Ok(Admission::Admitted(self));
            }
            if !self.ledger.store().entry(&anchor).await?.is_held_by(self.anchor.id()) {
                return Err(self.anchor.hold().refused());
            }
        }
    }

    /// Whether the pin still protects its record, by this host's clock.
    pub fn is_held(&self) -> bool {
        self.placed.load(Ordering::Acquire) && self.anchor.is_held()
    }

    /// Waits until the pin's lease is lost, and with it the protection.
    pub async fn wait_lost(&self) {
        self.anchor.wait_lost().await;
    }

    /// Unpins the record, which stays as an ordinary one, and returns whether the pin was still
    /// held. After an error or a cancellation, dropping the pin tries again.
    pub async fn finish(&self) -> Result<bool> {
        let was_held = self.is_held();
        if self.placed.load(Ordering::Acquire) {
            unpin(self.ledger.store(), &self.record, &self.id).await?;
            self.placed.store(false, Ordering::Release);
        }
        Ok(was_held)
    }
}

async fn unpin(store: &Store, key: &Key, id: &str) -> Result<()> {
    let mut entry = store.entry(key).await?;
    loop {
        let mut record = Seen::record(&entry)?;
        if record.value.pins.extract_if(.., |pin| pin.id == id).count() == 0 {
            return Ok(());
        }
        match store.commit(&Commit::new(vec![record.unchanged()], vec![record.put()?])).await? {
            Committed::Applied(_) => return Ok(()),
            Committed::Refused(entries) => entry = in_the_way(entries)?,
        }
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        if !self.is_held() {
            return;
        }
        let (shared, anchor) = (self.anchor.shared().clone(), self.anchor.clone());
        let (key, id) = (self.record.clone(), std::mem::take(&mut self.id));
        self.anchor.shared().background.spawn(async move {
            let unpinned = shared.background.persist(&shared.store.env, Duration::MAX, || unpin(&shared.store, &key, &id));
            tokio::select! {
                biased;
                // Once the lease has ended, the pin is void anyway.
                () = anchor.wait_lost() => {}
                result = unpinned => if let Err(error) = result {
                    tracing::warn!("a record stays pinned until this process's lease ends: {error}");
                },
            }
        });
    }
}

impl fmt::Debug for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pin").field("record", &self.record).finish()
    }
}
