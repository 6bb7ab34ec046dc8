//! What a layer above writes to the first key's value, in the same step as an acquire or a release.

use std::{any::Any, time::Duration};

use futures_util::future::BoxFuture;
use ticklease_core::{Bytes, Entry, Key, Result, Value};

use crate::{Outcome, store::Store};

/// What an acquire's swap has written. The lease undoes it, or completes it in its release.
pub(crate) trait AcquireWrite: Any + Send + Sync {
    /// Takes the write back if it was made, and otherwise keeps it from arriving late.
    fn undo<'a>(&'a self, store: &'a Store, key: &'a Key) -> BoxFuture<'a, Result<()>>;

    /// How long an undo is worth trying, even if the lease has expired.
    fn undo_useful_for(&self) -> Duration;

    /// Called once, when the release begins.
    fn end(
        &self,
        store: &Store,
        key: &Key,
        outcome: Outcome,
        error: Option<String>,
    ) -> Box<dyn ReleaseWrite>;
}

/// What a release writes.
pub(crate) trait ReleaseWrite: Send + Sync {
    /// The value to store in place of `value`. Fails if that cannot be read.
    fn apply(&self, key: &Key, value: Option<&Value>) -> Result<Bytes>;

    /// Whether `entry` shows that the write was never made.
    fn is_missing_from(&self, entry: &Entry) -> bool;
}
