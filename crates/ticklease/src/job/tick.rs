use std::{fmt, ops::Deref, sync::Arc};

use ticklease_core::{Result, Timestamp};

use super::{Cause, claimed::Claimed};
use crate::{Lease, Outcome};

/// A tick that this caller won. It is a [`Lease`] on the job's key.
///
/// End it with [`finish`](Self::finish), or with [`release`](Lease::release) for a success.
/// One that is only dropped is recorded as abandoned.
#[derive(Clone)]
#[must_use = "a tick that is dropped is recorded as abandoned"]
pub struct Tick {
    lease: Lease,
    pub(super) claimed: Arc<Claimed>,
}

impl Tick {
    pub(super) fn new(lease: Lease, claimed: Arc<Claimed>) -> Self {
        Self { lease, claimed }
    }

    pub(super) fn with_lease(&self, lease: Lease) -> Self {
        Self::new(lease, self.claimed.clone())
    }

    /// Does [`Lease::observer`] for a tick.
    pub fn observer(&self) -> Self {
        self.with_lease(self.lease.observer())
    }

    /// The tick's instant in the schedule, the same on every replica and for every attempt.
    /// For an extra run it is the time of the request.
    pub fn at(&self) -> Timestamp {
        self.claimed.claim.tick
    }

    /// 1 the first time that the tick is granted.
    pub fn attempt(&self) -> u32 {
        self.claimed.claim.number()
    }

    /// Why the tick runs.
    pub fn cause(&self) -> Cause {
        self.claimed.cause
    }

    /// Makes the run end as `handed_over` when the work returns. That is no success and uses no
    /// attempt: the next replica takes this tick at once, before any later one, and goes on from
    /// the checkpoint. Work that fails all the same is a failure, unless it had been cancelled.
    pub fn hand_over(&self) {
        self.claimed.hand_over();
    }

    /// Whether [`hand_over`](Self::hand_over) was called.
    #[doc(hidden)]
    pub fn is_handing_over(&self) -> bool {
        self.claimed.is_handing_over()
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

impl fmt::Debug for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tick")
            .field("lease", &self.lease)
            .field("at", &self.at())
            .field("attempt", &self.attempt())
            .field("cause", &self.cause())
            .finish()
    }
}
