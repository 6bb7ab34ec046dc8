//! What a tick's lease does to its claim: records the outcome, or gives the attempt back.

use std::{
    any::Any,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::future::BoxFuture;
use ticklease_core::{Bytes, Entry, Key, Result, Value, Version, Write};

use super::{Cause, archive::Archiver, plan::Replaced};
use crate::{
    Lease, Outcome, bell,
    codec::encode,
    env::between,
    lease::{AcquireWrite, ReleaseWrite},
    record::{Claim, HANDED_OVER, Record},
    space::name_of,
    store::Store,
    update::update,
};

/// A claim that was sent with an acquire.
pub(super) struct Claimed {
    pub(super) claim: Claim,
    pub(super) cause: Cause,
    pub(super) replaced: Replaced,
    /// The version that the acquire expects.
    pub(super) expected: Option<Version>,
    /// How long the tick could be claimed again, were this claim taken back.
    pub(super) claimable_for: Duration,
    pub(super) checkpoint_per_tick: bool,
    /// Whether other runs were waiting behind this one.
    pub(super) has_followers: bool,
    /// The job's, if the history's blocks are due for a change.
    pub(super) archiver: Option<Arc<Archiver>>,
    pub(super) handing_over: AtomicBool,
}

/// The lease's claim, if it is a tick.
pub(crate) fn claim_of(lease: &Lease) -> Option<&Claim> {
    let write: &dyn Any = lease.hold().write.as_deref()?;
    write.downcast_ref().map(|claimed: &Claimed| &claimed.claim)
}

impl Claimed {
    pub(super) fn hand_over(&self) {
        self.handing_over.store(true, Ordering::Release);
    }

    pub(super) fn is_handing_over(&self) -> bool {
        self.handing_over.load(Ordering::Acquire)
    }
}

impl AcquireWrite for Claimed {
    fn undo<'a>(&'a self, store: &'a Store, key: &'a Key) -> BoxFuture<'a, Result<()>> {
        Box::pin(update(store, key, |entry| {
            let mut record = Record::of(entry)?;
            if !self.replaced.restore(&mut record, &self.claim.lease)
                && entry.version() != self.expected
            {
                return Ok(None);
            }
            // If the claim has not landed, writing the record as it is moves the version on.
            Ok(Some(Write::put(key.clone(), encode(&record)?)))
        }))
    }

    fn undo_useful_for(&self) -> Duration {
        self.claimable_for
    }

    fn checkpoint(&self, record: &Record) -> Option<Vec<u8>> {
        if self.checkpoint_per_tick {
            record.tick_checkpoints.get(&self.claim)
        } else {
            record.checkpoint()
        }
    }

    fn set_checkpoint(
        &self,
        record: &mut Record,
        checkpoint: Option<&[u8]>,
        room: usize,
    ) -> Result<()> {
        if self.checkpoint_per_tick {
            return record.set_tick_checkpoint(&self.claim, checkpoint, room);
        }
        record.set_checkpoint(checkpoint);
        Ok(())
    }

    fn end(
        &self,
        store: &Store,
        key: &Key,
        outcome: Outcome,
        error: Option<String>,
        was_cancelled: bool,
    ) -> Box<dyn ReleaseWrite> {
        let (job, tick, now) = (name_of(key), self.claim.tick, store.time());
        let is_handed_over =
            self.is_handing_over() && (outcome != Outcome::Failure || was_cancelled);
        store.meter.run_ended(between(self.claim.started, now));
        if is_handed_over {
            store.meter.handed_over();
            tracing::info!(job, %tick, "tick handed over");
        } else if outcome == Outcome::Success {
            tracing::debug!(job, %tick, "tick finished");
        } else {
            store.meter.failed(outcome);
            tracing::warn!(job, %tick, outcome = outcome.as_str(), error, "tick failed");
        }
        let word = if is_handed_over { HANDED_OVER } else { outcome.as_str() };
        Box::new(Ended {
            claim: self.claim.clone().ended(now, word, error),
            archiver: self.archiver.clone(),
        })
    }
}

/// A claim that has [ended](Claim::ended), for its release to record.
pub(crate) struct Ended {
    pub(crate) claim: Claim,
    pub(crate) archiver: Option<Arc<Archiver>>,
}

impl ReleaseWrite for Ended {
    fn apply(&self, key: &Key, value: Option<&Value>) -> Result<Bytes> {
        let mut record = Record::read(key, value)?;
        record.finish(&self.claim);
        encode(&record)
    }

    fn is_missing_from(&self, entry: &Entry) -> bool {
        Record::of(entry).ok().is_none_or(|record| record.lacks_end(&self.claim))
    }

    fn follow_up(&self, store: &Arc<Store>, key: &Key) -> Option<BoxFuture<'static, ()>> {
        let (rings, archiver) = (self.claim.was_handed_over(), self.archiver.clone());
        (rings || archiver.is_some()).then(|| -> BoxFuture<'static, ()> {
            let (store, key) = (store.clone(), key.clone());
            Box::pin(async move {
                if rings {
                    bell::ring(&store, &key).await;
                }
                if let Some(archiver) = archiver {
                    archiver.run(store, key).await;
                }
            })
        })
    }
}
