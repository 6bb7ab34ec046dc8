//! What the end of a tick's lease does to its claim: records the outcome, or gives the attempt back.

use std::{any::Any, time::Duration};

use futures_util::future::BoxFuture;
use ticklease_core::{Bytes, Entry, Key, Result, Value, Version, Write};

use crate::{
    Lease, Outcome,
    codec::encode,
    lease::{AcquireWrite, ReleaseWrite},
    record::{Claim, Record},
    space::name_of,
    store::Store,
    update::update,
};

/// A claim that was sent with an acquire.
pub(super) struct Claimed {
    pub(super) claim: Claim,
    /// The claim that it replaced.
    pub(super) previous: Option<Claim>,
    /// The version that the acquire expects.
    pub(super) expected: Option<Version>,
    pub(super) until_next_tick: Duration,
}

/// The lease's claim, if it is a tick.
pub(crate) fn claim_of(lease: &Lease) -> Option<&Claim> {
    let write: &dyn Any = lease.hold().write.as_deref()?;
    write.downcast_ref().map(|claimed: &Claimed| &claimed.claim)
}

impl AcquireWrite for Claimed {
    fn undo<'a>(&'a self, store: &'a Store, key: &'a Key) -> BoxFuture<'a, Result<()>> {
        Box::pin(update(store, key, |entry| {
            let mut record = Record::of(entry)?;
            if record.last.as_ref().is_some_and(|last| last.lease == self.claim.lease) {
                record.last.clone_from(&self.previous);
            } else if entry.version() != self.expected {
                return Ok(None);
            }
            // If the claim has not arrived, writing the record as it is moves the version on.
            Ok(Some(Write::put(key.clone(), encode(&record)?)))
        }))
    }

    fn undo_useful_for(&self) -> Duration {
        self.until_next_tick
    }

    fn end(
        &self,
        store: &Store,
        key: &Key,
        outcome: Outcome,
        error: Option<String>,
    ) -> Box<dyn ReleaseWrite> {
        let (job, tick) = (name_of(key), self.claim.tick);
        if outcome == Outcome::Success {
            tracing::debug!(job, %tick, "tick finished");
        } else {
            store.meter.failed(outcome);
            tracing::warn!(job, %tick, outcome = outcome.as_str(), error, "tick failed");
        }
        Box::new(self.claim.clone().ended(store.time(), outcome, error))
    }
}

/// For a claim that has [ended](Claim::ended).
impl ReleaseWrite for Claim {
    fn apply(&self, key: &Key, value: Option<&Value>) -> Result<Bytes> {
        let mut record = Record::read(key, value)?;
        record.finish(self);
        encode(&record)
    }

    fn is_missing_from(&self, entry: &Entry) -> bool {
        Record::of(entry).ok().is_none_or(|record| record.lacks_end(self))
    }
}
