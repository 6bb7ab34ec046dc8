use std::fmt;

use ticklease_core::Timestamp;

use crate::Holder;

/// The answer to a try. Contention is an answer; an error is never a skip.
#[derive(Debug)]
#[must_use = "a grant that is dropped is released"]
pub enum Attempt<T> {
    /// This caller won.
    Granted(T),
    /// This caller must not run the work.
    Skipped(Skip),
}

impl<T> Attempt<T> {
    /// The grant, if there is one.
    pub fn granted(self) -> Option<T> {
        match self {
            Self::Granted(grant) => Some(grant),
            Self::Skipped(_) => None,
        }
    }

    /// The skip, if there is one.
    pub fn skipped(&self) -> Option<&Skip> {
        match self {
            Self::Granted(_) => None,
            Self::Skipped(skip) => Some(skip),
        }
    }
}

/// Why a try was not granted.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Skip {
    /// The first reason that applies. For a plain lease it is always `Busy`.
    pub reason: SkipReason,
    /// Who holds the key, if anyone does. For a semaphore, one of its holders.
    pub holder: Option<Box<Holder>>,
    /// The job's next tick. `None` for a plain lease.
    pub next_at: Option<Timestamp>,
    /// The store's time when this was decided.
    pub store_time: Timestamp,
    /// When the next attempt may start, if a tick has failed and waits for its `retry_delay`.
    pub retry_at: Option<Timestamp>,
    /// The likely cause and its cure, where the skip suggests a mistake.
    pub hint: Option<String>,
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason.as_str())?;
        if let Some(holder) = &self.holder {
            write!(f, ", {holder}")?;
        }
        if let Some(retry) = self.retry_at {
            write!(f, "; the next attempt is at {retry:.0}")?;
        }
        self.next_at.map_or(Ok(()), |next| write!(f, "; the next tick is at {next}"))
    }
}

/// The reasons for a [`Skip`], in the order in which they are checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SkipReason {
    /// Someone paused the job.
    Paused,
    /// A lease holds the key.
    Busy,
    /// The tick, or a later one, has been claimed, and no attempt is left to make.
    AlreadyRan,
    /// The tick is too old, came before the job's first start, or waits for its `retry_delay`.
    NotDue,
    /// The tick is claimable, but the job's limit has no permit free.
    Limited,
}

impl SkipReason {
    /// The stable name, such as `already_ran`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Paused => "paused",
            Self::Busy => "busy",
            Self::AlreadyRan => "already_ran",
            Self::NotDue => "not_due",
            Self::Limited => "limited",
        }
    }
}

impl fmt::Display for SkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
