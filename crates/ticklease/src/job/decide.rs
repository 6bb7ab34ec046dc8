//! Whether a tick is claimable: a function of a job's record, its rules and a time. No I/O.

use std::time::Duration;

use ticklease_core::{Error, ErrorKind, Result, Timestamp, kit::later};

use super::Schedule;
use crate::{
    SkipReason,
    env::{between, doubled},
    record::Record,
};

/// How far apart two clocks may be before that is an error.
pub(super) const MAX_SKEW: Duration = Duration::from_secs(60);

/// Up to this period, a try takes an unclaimed current tick and does not wait for the coming one.
const SHORT_PERIOD: Duration = Duration::from_secs(60);

pub(super) struct Rules {
    pub(super) schedule: Schedule,
    pub(super) early: Early,
    pub(super) late: Option<Duration>,
    pub(super) attempts: u32,
    pub(super) run_on_start: bool,
}

/// The lesser of `limit` and the period divided by `parts`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Early {
    pub(super) limit: Duration,
    pub(super) parts: u32,
}

/// Which tick a caller wants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Want {
    /// The current one, or the coming one if it is near.
    Nearest,
    /// The current one, once this time has come.
    From(Timestamp),
    /// The one at or before this time.
    At(Timestamp),
    /// The current one, for a loop that has been waiting this long.
    Loop(Duration),
    /// A run now, whatever the record says.
    Force,
}

impl Want {
    /// What a claim records of its cause.
    pub(super) fn trigger(self) -> &'static str {
        match self {
            Self::Loop(_) => "loop",
            Self::Force => "force",
            Self::Nearest | Self::From(_) | Self::At(_) => "call",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Decision {
    Claim {
        tick: Timestamp,
        attempt: u32,
    },
    /// Ask again at this time.
    Wait(Timestamp),
    /// Record that the job's first loop started at this time.
    NoteStart(Timestamp),
    Skip(SkipReason),
}

/// A time with the ticks on both sides of it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moment {
    pub(super) now: Timestamp,
    pub(super) current: Timestamp,
    pub(super) next: Timestamp,
}

impl Moment {
    pub(super) fn of(schedule: &Schedule, now: Timestamp) -> Result<Self> {
        Ok(Self { now, current: schedule.at_or_before(now)?, next: schedule.after(now)? })
    }

    pub(super) fn period(&self) -> Duration {
        between(self.current, self.next)
    }
}

impl Rules {
    pub(super) fn decide(
        &self,
        record: &Record,
        held: bool,
        want: Want,
        moment: Moment,
    ) -> Result<Decision> {
        let Moment { now, current, next } = moment;
        check_skew(record, now)?;
        let has_history = record.schedule.is_some();
        let claim_or_skip = |tick| self.claim_or_skip(record, held, tick, moment);
        Ok(match want {
            Want::Force if held => Decision::Skip(SkipReason::Busy),
            Want::Force => match &record.last {
                Some(last) if last.tick >= current => {
                    Decision::Claim { tick: last.tick, attempt: last.attempt.saturating_add(1) }
                }
                _ => Decision::Claim { tick: current, attempt: 1 },
            },
            Want::Loop(waited) if !has_history && !self.run_on_start => {
                Decision::NoteStart(now.checked_sub(waited).unwrap_or(now))
            }
            Want::Loop(_) => match (claim_or_skip(current), retry_at(record, moment)) {
                (Decision::Claim { attempt: 2.., .. }, Some(retry)) if now < retry => {
                    Decision::Wait(retry)
                }
                (decision, _) => decision,
            },
            Want::From(time) if now < time => Decision::Wait(time),
            Want::From(_) => claim_or_skip(current),
            Want::At(time) => match self.schedule.at_or_before(time)? {
                tick if between(now, tick) > MAX_SKEW => return Err(fired_early(tick, now)),
                tick if tick > now && record.paused.is_none() => Decision::Wait(tick),
                tick => claim_or_skip(tick),
            },
            Want::Nearest => {
                let is_near =
                    between(now, next) <= self.early.limit.min(moment.period() / self.early.parts);
                match claim_or_skip(current) {
                    // Otherwise a timer that jitters around the tick would now and then wait for
                    // the next one while this one is unclaimed.
                    claim @ Decision::Claim { attempt: 1, .. }
                        if has_history && moment.period() <= SHORT_PERIOD =>
                    {
                        claim
                    }
                    _ if is_near && record.paused.is_none() => Decision::Wait(next),
                    decision => decision,
                }
            }
        })
    }

    /// A claim of `tick`, or the first reason against one.
    fn claim_or_skip(
        &self,
        record: &Record,
        held: bool,
        tick: Timestamp,
        moment: Moment,
    ) -> Decision {
        if record.paused.is_some() {
            return Decision::Skip(SkipReason::Paused);
        }
        if held {
            return Decision::Skip(SkipReason::Busy);
        }
        let is_due = tick == moment.current
            && !self.is_too_late(moment)
            && !self.is_before_start(record, tick);
        match &record.last {
            Some(last) if last.tick >= tick => {
                // A forced run that fails after a success does not make the tick run again.
                let succeeded = last.succeeded()
                    || record
                        .last_success
                        .as_ref()
                        .is_some_and(|run| run.tick == tick && last.trigger == "force");
                match last.tick == tick && is_due && !succeeded && last.attempt < self.attempts {
                    true => Decision::Claim { tick, attempt: last.attempt + 1 },
                    false => Decision::Skip(SkipReason::AlreadyRan),
                }
            }
            _ if is_due => Decision::Claim { tick, attempt: 1 },
            _ => Decision::Skip(SkipReason::NotDue),
        }
    }

    pub(super) fn is_too_late(&self, moment: Moment) -> bool {
        self.late.is_some_and(|late| between(moment.current, moment.now) > late)
    }

    fn is_before_start(&self, record: &Record, tick: Timestamp) -> bool {
        !self.run_on_start
            && record.last.is_none()
            && record.since.is_some_and(|since| tick <= since)
    }
}

/// When a loop may repeat an attempt that failed. It is read from the record, so that replicas
/// do not use up the attempts one after the other within milliseconds.
fn retry_at(record: &Record, moment: Moment) -> Option<Timestamp> {
    let last = record.last.as_ref()?;
    let longest = (moment.period() / 10).min(Duration::from_secs(60));
    Some(later(
        last.ended?,
        doubled(last.attempt.saturating_sub(1), Duration::from_secs(1), longest),
    ))
}

pub(super) fn check_skew(record: &Record, now: Timestamp) -> Result<()> {
    let latest = record.last.as_ref().map(|last| ("last tick", last.tick));
    match latest.or(record.since.map(|since| ("first start", since))) {
        Some((what, time)) if between(now, time) > MAX_SKEW => Err(Error::new(
            ErrorKind::ClockSkew,
            format!(
                "its {what}, {time:.0}, is ahead of the store's time, {now:.0}; \
                 correct the wrong clock, then run `ticklease forget` on the job"
            ),
        )),
        _ => Ok(()),
    }
}

fn fired_early(tick: Timestamp, now: Timestamp) -> Error {
    Error::new(
        ErrorKind::ClockSkew,
        format!(
            "the tick {tick} is over a minute ahead of the store's time, {now:.0}; correct the caller's clock or the store's"
        ),
    )
}

#[cfg(test)]
mod tests;
