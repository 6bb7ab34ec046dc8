use std::{fmt, ops::Deref};

use ticklease_core::{Result, Timestamp};

use crate::{Lease, Outcome};

/// A tick that this caller won. It is a [`Lease`] on the job's key.
///
/// End it with [`finish`](Self::finish), or with [`release`](Lease::release) for a success.
/// One that is only dropped is recorded as abandoned.
#[derive(Debug, Clone)]
#[must_use = "a tick that is dropped is recorded as abandoned"]
pub struct Tick {
    lease: Lease,
    at: Timestamp,
    attempt: u32,
}

impl Tick {
    pub(super) fn new(lease: Lease, at: Timestamp, attempt: u32) -> Self {
        Self { lease, at, attempt }
    }

    pub(super) fn with_lease(&self, lease: Lease) -> Self {
        Self::new(lease, self.at, self.attempt)
    }

    /// Does [`Lease::observer`] for a tick.
    pub fn observer(&self) -> Self {
        self.with_lease(self.lease.observer())
    }

    /// The tick's instant in the schedule, the same on every replica and for every attempt.
    pub fn at(&self) -> Timestamp {
        self.at
    }

    /// 1 the first time that the tick is granted.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// Records a success or the error's text, frees the key, and returns whether the lease was
    /// still held. Otherwise it behaves as [`release`](Lease::release) does.
    pub fn finish<T, E: fmt::Display>(
        &self,
        result: &Result<T, E>,
    ) -> impl Future<Output = Result<bool>> + use<'_, T, E> {
        match result {
            Ok(_) => self.lease.end(Outcome::Success, None),
            Err(error) => self.lease.end(Outcome::Failure, Some(format!("{error:#}"))),
        }
    }

    /// Gives the attempt back, in the background. It is for a binding whose caller went away
    /// before the tick reached it, so that no work can have begun.
    #[doc(hidden)]
    pub fn refund(&self) {
        self.lease.undo();
    }

    /// Records that the work's result is unknown, as dropping the tick does, and frees the key.
    pub async fn abandon(&self) -> Result<bool> {
        self.lease.end(Outcome::Abandoned, None).await
    }
}

impl Deref for Tick {
    type Target = Lease;

    fn deref(&self) -> &Lease {
        &self.lease
    }
}
