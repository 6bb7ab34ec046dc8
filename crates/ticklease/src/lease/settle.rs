//! Undoes an acquire that may have been granted and was not handed over.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use ticklease_core::{
    Acquire, Commit, Committed, Condition, Key, LeaseId, Release, Result, Version, Write,
};

use crate::{
    background::may_pass,
    client::Shared,
    record::{Claim, Record, encode, in_the_way},
    space::name_of,
    store::Store,
};

/// What it takes to give a tick's attempt back.
#[derive(Clone)]
pub(crate) struct Refund {
    pub(crate) claim: Claim,
    /// The claim that it replaced.
    pub(crate) previous: Option<Claim>,
    /// The version that the acquire expects.
    pub(crate) expected: Option<Version>,
    /// How long a refund could still let the tick run.
    pub(crate) useful_for: Duration,
}

/// Gives its acquire up, in the background, if it is dropped while armed.
pub(super) struct GiveUp {
    pub(super) shared: Arc<Shared>,
    pub(super) acquire: Acquire,
    pub(super) refund: Option<Refund>,
    pub(super) armed: bool,
}

impl GiveUp {
    pub(super) fn new(shared: Arc<Shared>, acquire: Acquire, refund: Option<Refund>) -> Self {
        Self { shared, acquire, refund, armed: false }
    }
}

impl Drop for GiveUp {
    fn drop(&mut self) {
        if self.armed {
            let release = Release::new(self.acquire.id, self.acquire.keys.clone());
            give_up(&self.shared, release, self.refund.take(), self.acquire.ttl);
        }
    }
}

/// Undoes, in the background, a grant that the store may hold for up to `ttl`.
pub(super) fn give_up(
    shared: &Arc<Shared>,
    release: Release,
    refund: Option<Refund>,
    ttl: Duration,
) {
    let useful_for = refund.as_ref().map_or(Duration::ZERO, |refund| refund.useful_for);
    let (doubt, end) =
        (Arc::new(Doubt { release, refund }), shared.store.env.after(useful_for.max(ttl)));
    if doubt.refund.is_some() {
        shared.unsettled.0.lock().insert(doubt.name(), doubt.clone());
    }
    let (background, shared) = (&shared.background, shared.clone());
    background.spawn(async move {
        let settled =
            shared.background.persist(&shared.store.env, end, || doubt.settle(&shared.store)).await;
        shared.unsettled.0.lock().remove(&doubt.name());
        if let Err(error) = settled {
            let key = name_of(&doubt.release.keys[0]);
            tracing::warn!(
                key,
                "an acquire that was given up could not be undone, and will expire: {error}"
            );
        }
    });
}

struct Doubt {
    release: Release,
    refund: Option<Refund>,
}

impl Doubt {
    fn name(&self) -> (Key, LeaseId) {
        (self.release.keys[0].clone(), self.release.id)
    }

    /// The value comes first. Once it has changed, a late request cannot land, and others
    /// never see the tick as claimed with its key free.
    async fn settle(&self, store: &Store) -> Result<()> {
        let refunded = match &self.refund {
            Some(refund) => refund.apply(store, &self.release.keys[0]).await,
            None => Ok(()),
        };
        if refunded.as_ref().is_err_and(may_pass) {
            return refunded;
        }
        store.call("release", |store| store.release(&self.release)).await.result.and(refunded)
    }
}

impl Refund {
    async fn apply(&self, store: &Store, key: &Key) -> Result<()> {
        let mut entry = store.entry(key).await?;
        loop {
            let mut record = Record::of(&entry)?;
            if record.last.as_ref().is_some_and(|last| last.lease == self.claim.lease) {
                record.last.clone_from(&self.previous);
            } else if entry.version() != self.expected {
                return Ok(());
            }
            // If the claim has not landed, writing the record as it is moves the version on.
            let unchanged = Condition::Version(key.clone(), entry.version());
            let commit =
                Commit::new(vec![unchanged], vec![Write::put(key.clone(), encode(&record)?)]);
            match store.commit(&commit).await? {
                Committed::Applied(_) => return Ok(()),
                Committed::Refused(entries) => entry = in_the_way(entries)?,
            }
        }
    }
}

/// The tick claims that this client has given up and not yet undone.
#[derive(Default)]
pub(crate) struct Unsettled(Mutex<BTreeMap<(Key, LeaseId), Arc<Doubt>>>);

impl Unsettled {
    /// Undoes those on `key` now, so that a new try does not take one for a run. Returns whether
    /// there were any.
    pub(crate) async fn settle(&self, store: &Store, key: &Key) -> Result<bool> {
        let range = (key.clone(), LeaseId::new(0))..=(key.clone(), LeaseId::new(u128::MAX));
        let doubts: Vec<Arc<Doubt>> =
            self.0.lock().range(range).map(|(_, doubt)| doubt.clone()).collect();
        for doubt in &doubts {
            doubt.settle(store).await?;
            self.0.lock().remove(&doubt.name());
        }
        Ok(!doubts.is_empty())
    }
}
