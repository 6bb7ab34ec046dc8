use ticklease::Lease;

use crate::exit::{self, Exit, Result};

/// How a run of the command ended.
pub(crate) struct Ended {
    pub(super) status: u8,
    /// What to record as the tick's error.
    pub(crate) failure: Option<String>,
    /// Whether ticklease has to say so itself, as the command could not.
    pub(super) must_report: bool,
    /// Whether the user asked ticklease to end.
    pub(crate) interrupted: bool,
}

impl Ended {
    pub(crate) fn not_started(why: Exit) -> Self {
        Self { status: why.status, failure: why.message, must_report: true, interrupted: false }
    }

    /// Whether this is the command's own status, and not one that ticklease gave the run.
    pub(crate) fn exited_with(&self, status: u8) -> bool {
        self.status == status && !self.must_report
    }

    /// Takes in what the release said: the lease may have been lost unnoticed.
    pub(crate) fn after_release(self, lease: &Lease, released: ticklease::Result<bool>) -> Self {
        match released {
            Ok(false) if !self.must_report => {
                let failure = lease.ensure_held().err().map(|error| error.to_string());
                Self { status: exit::LEASE_LOST, failure, must_report: true, ..self }
            }
            Err(error) => {
                tracing::warn!("the command has ended, but the release failed: {error}");
                self
            }
            Ok(_) => self,
        }
    }

    pub(crate) fn into_exit(self) -> Result {
        Err(Exit { status: self.status, message: self.failure.filter(|_| self.must_report) })
    }
}
