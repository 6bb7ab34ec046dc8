//! What a caller does about a job: a function of its record, its rules and a time. No I/O.

use std::time::Duration;

use ticklease_core::{Error, ErrorKind, Result, Timestamp};

use super::{
    Cause,
    due::Due,
    rules::{Moment, Rules},
};
use crate::{
    SkipReason,
    env::{between, whole_micros},
    record::Record,
};

/// How far apart two clocks may be before that is an error.
pub(super) const MAX_SKEW: Duration = Duration::from_secs(60);

/// Up to this period, a try takes an unclaimed current tick and does not wait for the coming one.
pub(super) const SHORT_PERIOD: Duration = Duration::from_secs(60);

/// Which tick a caller wants. It gets an older one if that is owed or was handed over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Want {
    /// The current one, or the coming one if it is near.
    Nearest,
    /// The current one, once this time has come.
    From(Timestamp),
    /// The one at or before this time.
    At(Timestamp),
    /// Any up to this time, even one that has yet to come.
    Until(Timestamp),
    /// The current one, for a loop that has been waiting this long.
    Loop { waited: Duration, has_looked: bool },
    /// A run now, whatever the record says.
    Force,
}

impl Want {
    pub(super) fn is_loop(self) -> bool {
        matches!(self, Self::Loop { .. })
    }
}

/// What a decision depends on, beside the record and the rules.
#[derive(Debug, Clone, Copy)]
pub(super) struct Situation {
    pub(super) want: Want,
    pub(super) serves_requests: bool,
    pub(super) is_held: bool,
    /// Whether the store had no schedule for the job.
    pub(super) is_new: bool,
    pub(super) moment: Moment,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Decision {
    Claim(Due),
    /// Ask again at this time.
    Wait(Timestamp),
    Skip(SkipReason),
}

impl Rules {
    /// The record must be [up to date](super::account).
    pub(super) fn decide(&self, record: &Record, situation: Situation) -> Result<Decision> {
        let Situation { want, serves_requests, is_held, moment, .. } = situation;
        let by_schedule = self.by_schedule(record, situation)?;
        let made_by = if let Want::Until(time) = want { time } else { Timestamp::MAX };
        let requested = (serves_requests && !is_held)
            .then(|| self.requested(record, made_by, want.is_loop(), moment));
        let Some((request, goes_first)) = requested.flatten() else { return Ok(by_schedule) };
        Ok(match (by_schedule, request.waits_until(moment.now)) {
            (Decision::Claim(due), None) if goes_first && !due.resumes => Decision::Claim(request),
            (claim @ Decision::Claim(_), _) => claim,
            // A try waits only for a tick that is near, and must not be busy when it comes.
            (wait @ Decision::Wait(_), _) if !want.is_loop() => wait,
            (_, None) => Decision::Claim(request),
            (Decision::Wait(time), Some(retry)) => Decision::Wait(time.min(retry)),
            (skip, Some(_)) if !want.is_loop() => skip,
            (_, Some(retry)) => Decision::Wait(retry.min(moment.next)),
        })
    }

    fn by_schedule(&self, record: &Record, situation: Situation) -> Result<Decision> {
        let Situation { want, is_held, is_new, moment, .. } = situation;
        let Moment { now, current, next } = moment;
        let claim_or_skip = |tick| self.claim_or_skip(record, situation, tick);
        let may_wait = record.paused.is_none();
        Ok(match want {
            Want::Force if is_held => Decision::Skip(SkipReason::Busy),
            Want::Force => Decision::Claim(self.forced(record, moment)),
            _ if self.schedule.is_never() => claim_or_skip(Timestamp::MAX),
            Want::From(time) if now < time => Decision::Wait(time),
            Want::From(_) | Want::Loop { .. } => claim_or_skip(current),
            Want::At(time) => match self.schedule.at_or_before(time)? {
                tick if between(now, tick) > MAX_SKEW => return Err(fired_early(tick, now)),
                tick if tick > now && may_wait => Decision::Wait(tick),
                tick => claim_or_skip(tick),
            },
            Want::Until(time) => {
                match claim_or_skip(self.schedule.at_or_before(time)?.min(current)) {
                    Decision::Skip(_) if next <= time && may_wait => Decision::Wait(next),
                    decision => decision,
                }
            }
            Want::Nearest => match claim_or_skip(current) {
                Decision::Claim(due) if !is_new && self.cannot_wait(&due, moment) => {
                    Decision::Claim(due)
                }
                _ if self.is_near(moment) && may_wait => Decision::Wait(next),
                decision => decision,
            },
        })
    }

    /// Whether a try takes `due` though the coming tick is near. With a short period, a timer that
    /// jitters around the tick would otherwise now and then leave one unclaimed.
    fn cannot_wait(&self, due: &Due, moment: Moment) -> bool {
        due.resumes
            || self.policy.catch_up.is_some()
            || (due.attempt == 1 && moment.period() <= SHORT_PERIOD)
    }

    fn forced(&self, record: &Record, moment: Moment) -> Due {
        match &record.last {
            _ if self.schedule.is_never() => {
                Due { extra: true, ..Due::new(whole_micros(moment.now), 1, Cause::Force) }
            }
            Some(last) if last.tick >= moment.current => {
                Due::new(last.tick, last.number().saturating_add(1), Cause::Force)
            }
            _ => Due::new(moment.current, 1, Cause::Force),
        }
    }

    /// A claim for a caller who asks for `tick`, or the first reason against one.
    fn claim_or_skip(&self, record: &Record, situation: Situation, tick: Timestamp) -> Decision {
        let Situation { want, is_held, moment, .. } = situation;
        if record.paused.is_some() {
            return Decision::Skip(SkipReason::Paused);
        }
        if is_held {
            return Decision::Skip(SkipReason::Busy);
        }
        let is_wanted = |due: &Due| {
            let comes_first = due.resumes || self.policy.catch_up.is_some();
            tick <= moment.now
                && (due.tick == tick
                    || (comes_first && (due.tick < tick || tick == moment.current)))
                || self.schedule.is_never()
        };
        match self.scheduled(record, want.is_loop(), moment).filter(is_wanted) {
            Some(due) => match due.waits_until(moment.now) {
                None => Decision::Claim(due),
                Some(retry) if want.is_loop() => Decision::Wait(retry),
                Some(_) => Decision::Skip(SkipReason::NotDue),
            },
            None if record.last.as_ref().is_some_and(|last| last.tick >= tick) => {
                Decision::Skip(SkipReason::AlreadyRan)
            }
            None => Decision::Skip(SkipReason::NotDue),
        }
    }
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
