//! One attempt at one tick, as it is stored.

use serde::{Deserialize, Serialize};
use ticklease_core::Timestamp;

use crate::{
    Outcome,
    codec::{Other, is_default},
};

/// The outcome of a run that another replica is to go on with.
pub(crate) const HANDED_OVER: &str = "handed_over";

/// Its names are text, so that a later release can add some.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) tick: Timestamp,
    /// What 0.1 takes for the attempt. See [`number`](Self::number).
    pub(crate) attempt: u32,
    /// `loop`, `call` or `force`.
    pub(crate) trigger: String,
    pub(crate) lease: String,
    pub(crate) owner: String,
    pub(crate) started: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ended: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) outcome: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,

    /// A claim without one was made by 0.1, and has not been accounted for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<String>,
    /// The attempt, if `attempt` is set so high that 0.1 makes no further one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) exact_attempt: Option<u32>,
    /// The id of the request that it serves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) request: Option<String>,
    /// Whether that request runs its ticks even if they have succeeded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) again: bool,
    /// Whether `tick` is the time of a request, and no tick of the schedule.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) extra: bool,
    /// Whether it was kept out of the record's `last`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) aside: bool,
    /// Roughly when the key came free, should the holder be lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) held_until: Option<Timestamp>,
    /// For a claim by 0.1: the first tick that such a replica may have run unseen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) unseen_from: Option<Timestamp>,
    #[serde(flatten)]
    pub(crate) other: Other,
}

impl Claim {
    /// The claim with its end recorded. The error is cut to 2 KiB.
    pub(crate) fn ended(mut self, now: Timestamp, outcome: &str, error: Option<String>) -> Self {
        self.ended = Some(now.max(self.started));
        self.outcome = Some(outcome.into());
        self.error = error.map(|error| error[..error.floor_char_boundary(2048)].into());
        self.held_until = None;
        self
    }

    /// Which attempt it is, from 1.
    pub(crate) fn number(&self) -> u32 {
        self.exact_attempt.unwrap_or(self.attempt)
    }

    pub(crate) fn cause(&self) -> &str {
        self.cause.as_deref().unwrap_or(if self.is_forced() { "force" } else { "schedule" })
    }

    pub(crate) fn is_forced(&self) -> bool {
        self.trigger == "force"
    }

    pub(crate) fn succeeded(&self) -> bool {
        self.outcome.as_deref() == Some(Outcome::Success.as_str())
    }

    pub(crate) fn was_handed_over(&self) -> bool {
        self.outcome.as_deref() == Some(HANDED_OVER)
    }
}
