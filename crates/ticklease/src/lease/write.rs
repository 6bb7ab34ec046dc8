//! What a layer above writes to the first key's value, in the same step as an acquire or a release.

use std::{any::Any, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use ticklease_core::{Bytes, Entry, Key, Result, Value};

use crate::{Outcome, record::Record, store::Store};

/// What an acquire's swap has written. The lease undoes it, or completes it in its release.
pub(crate) trait AcquireWrite: Any + Send + Sync {
    /// Takes the write back if it was made, and otherwise keeps it from arriving late.
    fn undo<'a>(&'a self, store: &'a Store, key: &'a Key) -> BoxFuture<'a, Result<()>>;

    /// How long an undo is worth trying, even if the lease has expired.
    fn undo_useful_for(&self) -> Duration;

    /// The lease's checkpoint in `record`.
    fn checkpoint(&self, record: &Record) -> Option<Vec<u8>>;

    /// Sets it. The record's checkpoints may take `room` bytes together.
    fn set_checkpoint(
        &self,
        record: &mut Record,
        checkpoint: Option<&[u8]>,
        room: usize,
    ) -> Result<()>;

    /// Called once, when the release begins, with whether the work had been cancelled.
    fn end(
        &self,
        store: &Store,
        key: &Key,
        outcome: Outcome,
        error: Option<String>,
        was_cancelled: bool,
    ) -> Box<dyn ReleaseWrite>;
}

/// What a release writes.
pub(crate) trait ReleaseWrite: Send + Sync {
    /// The value to store in place of `value`. Fails if that cannot be read.
    fn apply(&self, key: &Key, value: Option<&Value>) -> Result<Bytes>;

    /// Whether `entry` shows that the write was never made.
    fn is_missing_from(&self, entry: &Entry) -> bool;

    /// What is left to do once the store has had the release, if anything.
    fn follow_up(&self, store: &Arc<Store>, key: &Key) -> Option<BoxFuture<'static, ()>> {
        let _ = (store, key);
        None
    }
}
