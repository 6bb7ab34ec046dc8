//! The runs that were asked for with a trigger.

use std::{collections::VecDeque, ops::Deref, time::Duration};

use serde::{Deserialize, Serialize};
use ticklease_core::{Error, Result, Timestamp};

use super::claim::Claim;
use crate::{
    Outcome,
    codec::{Other, is_default},
    env::between,
};

/// The most requests that wait, and the most ended ones that are remembered.
pub(crate) const MOST: usize = 20;
/// The most ticks in one request.
pub(crate) const MOST_TICKS: usize = 1000;
/// How long an ended request is remembered.
const REMEMBERED_FOR: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Requests {
    /// How many were ever added.
    pub(crate) made: u64,
    /// The oldest comes first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) pending: Vec<Request>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ended: Vec<Ended>,
    #[serde(flatten)]
    other: Other,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) id: String,
    pub(crate) by: String,
    pub(crate) at: Timestamp,
    /// Those that are left to run.
    pub(crate) ticks: Ticks,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) extra: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) again: bool,
    /// How many the first tick has used.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) attempts: u32,
    /// When the first tick's latest attempt ended, unless that was lost or handed over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failed_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) handed_over: bool,
    /// When its latest run started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) served_at: Option<Timestamp>,
    /// Whether one of its ticks has ended with no success.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) has_failed: bool,
    #[serde(flatten)]
    pub(crate) other: Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Ended {
    id: String,
    at: Timestamp,
    /// `success`, `failure`, or `abandoned` if it was cancelled.
    outcome: String,
    #[serde(flatten)]
    other: Other,
}

impl Request {
    fn drop_ticks(&mut self, is_over: impl Fn(Timestamp) -> bool, succeeded: bool) {
        if self.ticks.front().copied().is_some_and(&is_over) {
            (self.attempts, self.failed_at, self.handed_over) = (0, None, false);
        }
        let before = self.ticks.len();
        self.ticks.0.retain(|tick| !is_over(*tick));
        self.has_failed |= !succeeded && self.ticks.len() < before;
    }
}

impl Requests {
    pub(crate) fn add(&mut self, request: Request) -> Result<()> {
        if self.pending.len() >= MOST || self.ticks() + request.ticks.len() > 2 * MOST_TICKS {
            return Err(Error::invalid(format!(
                "{} requests for {} runs are waiting, and there is no room for this one; \
                 check that a replica serves them, or cancel them",
                self.pending.len(),
                self.ticks(),
            )));
        }
        self.made = self.made.saturating_add(1);
        self.pending.push(request);
        Ok(())
    }

    /// How many runs are asked for.
    pub(crate) fn ticks(&self) -> usize {
        self.pending.iter().map(|request| request.ticks.len()).sum()
    }

    /// `Running` for one that is pending, and `None` for one that is not remembered.
    pub(crate) fn outcome(&self, id: &str) -> Option<Outcome> {
        if self.pending.iter().any(|request| request.id == id) {
            return Some(Outcome::Running);
        }
        Some(Outcome::recorded(&self.ended.iter().find(|ended| ended.id == id)?.outcome))
    }

    /// Accounts for a run that has ended, in its own request and in those that named its tick.
    pub(super) fn note_run(&mut self, claim: &Claim, attempts: u32) {
        let is_its_tick = |tick| tick == claim.tick;
        for request in &mut self.pending {
            if claim.request.as_ref() != Some(&request.id) {
                if !(claim.extra || request.extra || request.again) {
                    request.drop_ticks(is_its_tick, claim.succeeded());
                }
                continue;
            }
            (request.served_at, request.handed_over) =
                (Some(claim.started), claim.was_handed_over());
            if request.handed_over {
                request.failed_at = None;
            } else if claim.succeeded() || claim.number() >= attempts {
                request.drop_ticks(is_its_tick, claim.succeeded());
            } else {
                (request.attempts, request.failed_at) = (claim.number(), claim.ended);
            }
        }
        self.end_empty(claim.ended.unwrap_or(claim.started));
    }

    /// Takes out the ticks that may have run unseen, unless they were asked for `again`.
    pub(crate) fn drop_unseen(&mut self, is_unseen: impl Fn(Timestamp) -> bool, now: Timestamp) {
        let once = self.pending.iter_mut().filter(|request| !request.extra && !request.again);
        once.for_each(|request| request.drop_ticks(&is_unseen, false));
        self.end_empty(now);
    }

    /// Ends those that `is_cancelled` picks.
    pub(crate) fn cancel(&mut self, is_cancelled: impl Fn(&Request) -> bool, now: Timestamp) {
        self.end(now, |request| is_cancelled(request).then_some(Outcome::Abandoned));
    }

    fn end_empty(&mut self, now: Timestamp) {
        self.end(now, |request| {
            let outcome = if request.has_failed { Outcome::Failure } else { Outcome::Success };
            request.ticks.is_empty().then_some(outcome)
        });
    }

    fn end(&mut self, now: Timestamp, outcome: impl Fn(&Request) -> Option<Outcome>) {
        self.pending.retain(|request| {
            let Some(outcome) = outcome(request) else { return true };
            let (id, outcome) = (request.id.clone(), outcome.as_str().into());
            self.ended.push(Ended { id, at: now, outcome, other: Other::new() });
            false
        });
        self.ended.retain(|ended| between(ended.at, now) < REMEMBERED_FOR);
        self.ended.drain(..self.ended.len().saturating_sub(MOST));
    }
}

/// Times in order, to the microsecond.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Steps", try_from = "Steps")]
pub(crate) struct Ticks(pub(crate) VecDeque<Timestamp>);

impl Deref for Ticks {
    type Target = VecDeque<Timestamp>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// How they are stored, in about two bytes each: each is `unit_us` times its step after the one
/// before it, and the first that long after `from`.
#[derive(Serialize, Deserialize)]
struct Steps {
    from: Timestamp,
    unit_us: i64,
    steps: Vec<i64>,
}

impl From<Ticks> for Steps {
    fn from(ticks: Ticks) -> Self {
        fn gcd(a: i64, b: i64) -> i64 {
            if b == 0 { a } else { gcd(b, a % b) }
        }
        let from = ticks.front().copied().unwrap_or_default();
        let before = std::iter::once(&from).chain(ticks.iter());
        let gaps = ticks
            .iter()
            .zip(before)
            .map(|(tick, before)| tick.as_microsecond() - before.as_microsecond());
        let unit_us = gaps.clone().fold(0, gcd).max(1);
        Self { from, unit_us, steps: gaps.map(|gap| gap / unit_us).collect() }
    }
}

impl TryFrom<Steps> for Ticks {
    type Error = &'static str;

    fn try_from(Steps { from, unit_us, steps }: Steps) -> Result<Self, Self::Error> {
        let mut micros = from.as_microsecond();
        let ticks = steps.into_iter().map(|step| {
            micros = micros.checked_add(step.checked_mul(unit_us)?)?;
            Timestamp::from_microsecond(micros).ok()
        });
        ticks.collect::<Option<_>>().map(Self).ok_or("a requested tick is out of range")
    }
}

#[cfg(test)]
mod tests;
