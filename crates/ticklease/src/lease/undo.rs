//! Undoes an acquire that may have been granted and was not handed over.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use ticklease_core::{Key, LeaseId, Release, Result};

use super::AcquireWrite;
use crate::{background::may_be_temporary, store::Store};

#[derive(Clone)]
pub(super) struct Undo {
    pub(super) id: LeaseId,
    pub(super) keys: Arc<[Key]>,
    pub(super) write: Option<Arc<dyn AcquireWrite>>,
}

impl Undo {
    /// The value comes first. Once it has changed, a late request cannot land, and others
    /// never see the write with its key free.
    pub(super) async fn send(&self, store: &Store) -> Result<()> {
        let undone = match &self.write {
            Some(write) => write.undo(store, &self.keys[0]).await,
            None => Ok(()),
        };
        if undone.as_ref().is_err_and(may_be_temporary) {
            return undone;
        }
        let release = Release::new(self.id, self.keys.clone());
        store.call("release", |store| store.release(&release)).await.result.and(undone)
    }
}

/// The acquires with a write that this client has given up and not yet undone.
#[derive(Default)]
pub(crate) struct PendingUndos(Mutex<BTreeMap<(Key, LeaseId), Undo>>);

impl PendingUndos {
    /// With more than this many, one that fails is not kept for the next try.
    const MOST_KEPT: usize = 10_000;

    pub(super) fn add(&self, undo: &Undo) {
        if undo.write.is_some() {
            self.0.lock().insert((undo.keys[0].clone(), undo.id), undo.clone());
        }
    }

    /// Notes how a try to undo has ended. While the store has not answered, the undo stays for the
    /// key's next try: a frozen store applies the acquire when it wakes, and the TTL starts then.
    pub(super) fn settle(&self, undo: &Undo, undone: &Result<()>) {
        let mut undos = self.0.lock();
        if !undone.as_ref().is_err_and(may_be_temporary) || undos.len() > Self::MOST_KEPT {
            undos.remove(&(undo.keys[0].clone(), undo.id));
        }
    }

    /// Undoes those on `key` at once, so that a new try does not read their writes. Returns
    /// whether there were any.
    pub(crate) async fn send(&self, store: &Store, key: &Key) -> Result<bool> {
        let range = (key.clone(), LeaseId::new(0))..=(key.clone(), LeaseId::new(u128::MAX));
        let undos: Vec<Undo> = self.0.lock().range(range).map(|(_, undo)| undo.clone()).collect();
        for undo in &undos {
            let undone = undo.send(store).await;
            self.settle(undo, &undone);
            undone?;
        }
        Ok(!undos.is_empty())
    }
}
