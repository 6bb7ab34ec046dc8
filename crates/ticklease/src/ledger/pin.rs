//! Pins: a process's word that it is using a record.

use std::{
    fmt,
    ops::ControlFlow::{Break, Continue},
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use ticklease_core::{Entry, Key, Result, Value};

use super::{
    Ledger,
    records::Draft,
    stored::{PinValue, Seen},
};
use crate::{Lease, lease::acquire, space::anchor_key, store::Store, update::update_from};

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
    /// The record as the pin left it, which saves a read at its end.
    written: Option<Value>,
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
            written: None,
        };
        let (target, id) = (target.to_owned(), id.to_vec());
        shared.background.run_to_end(async move { pin.place(&target, &id).await }).await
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
    async fn place(mut self, target: &str, id: &[u8]) -> Result<Admission> {
        let add = |Draft { target, record }: &mut Draft| {
            if record.value.pins.iter().any(|pin| pin.id == self.id) {
                return Break(None);
            } else if target.value.down_since.is_some() {
                return Break(Some(Admission::TargetDown));
            } else if record.value.tombstone {
                return Break(Some(Admission::Tombstoned));
            }
            let (id, anchor) = (self.id.clone(), self.anchor.hold().key().as_str().into());
            record.value.pins.push(PinValue { id, anchor, other: Default::default() });
            self.placed.store(true, Ordering::Release);
            Continue(())
        };
        match self.ledger.change_record(target, id, Some(&self.anchor), add).await? {
            Break(refusal) => Ok(refusal.unwrap_or(Admission::Admitted(self))),
            Continue(written) => {
                self.written = written;
                self.anchor.ensure_held().map(|()| Admission::Admitted(self))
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
            unpin(self.ledger.store(), &self.record, &self.id, self.written.clone()).await?;
            self.placed.store(false, Ordering::Release);
        }
        Ok(was_held)
    }
}

async fn unpin(store: &Store, key: &Key, id: &str, written: Option<Value>) -> Result<()> {
    let entry = match written {
        Some(_) => Entry::new(key.clone(), None, written),
        None => store.entry(key).await?,
    };
    update_from(store, entry, None, |entry| {
        let mut record = Seen::record(entry)?;
        let was_pinned = record.value.pins.extract_if(.., |pin| pin.id == id).count() > 0;
        was_pinned.then(|| record.put()).transpose()
    })
    .await
    .map(drop)
}

impl Drop for Pin {
    fn drop(&mut self) {
        if !self.is_held() {
            return;
        }
        let (shared, anchor) = (self.anchor.shared().clone(), self.anchor.clone());
        let (key, id) = (self.record.clone(), std::mem::take(&mut self.id));
        self.anchor.shared().background.spawn(async move {
            let (store, end) = (&shared.store, Duration::MAX);
            let unpinned = shared.background.retry_until(end, || unpin(store, &key, &id, None));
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
