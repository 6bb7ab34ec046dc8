//! Which run comes next, whoever holds the key. No I/O.
//!
//! The record must be [up to date](super::account).

use ticklease_core::{Timestamp, kit::later};

use super::{
    Cause,
    rules::{DEFAULT_LATE, Moment, Rules, just_before},
};
use crate::{
    env::between,
    record::{Claim, Record, requests::Request},
};

/// An attempt that is to be made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Due {
    pub(super) tick: Timestamp,
    pub(super) attempt: u32,
    pub(super) cause: Cause,
    /// The end of the wait after a failure.
    pub(super) not_before: Option<Timestamp>,
    /// Whether it goes on with a run that was handed over.
    pub(super) resumes: bool,
    /// The id of the request that it serves.
    pub(super) request: Option<String>,
    /// Whether `tick` is only the time at which it was asked for.
    pub(super) extra: bool,
}

impl Due {
    pub(super) fn new(tick: Timestamp, attempt: u32, cause: Cause) -> Self {
        Self { tick, attempt, cause, not_before: None, resumes: false, request: None, extra: false }
    }

    /// When it can start, if that is after `now`.
    pub(super) fn waits_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.not_before.filter(|time| *time > now)
    }
}

impl Rules {
    /// The schedule's next attempt. It is at the oldest tick that has one to come, so a tick that
    /// waits for a retry holds up the later ones.
    pub(super) fn scheduled(&self, record: &Record, is_loop: bool, moment: Moment) -> Option<Due> {
        let claims = record.claims();
        let repeats = claims.filter_map(|claim| self.repeat(record, claim, is_loop, moment));
        let first = self
            .oldest_unclaimed(record, moment)
            .map(|tick| Due::new(tick, 1, self.cause(tick, moment)));
        repeats.chain(first).min_by_key(|due| due.tick)
    }

    fn cause(&self, tick: Timestamp, moment: Moment) -> Cause {
        let is_late = tick < moment.current
            || self.late().is_some_and(|late| between(tick, moment.now) > late);
        if self.policy.catch_up.is_some() && is_late { Cause::CatchUp } else { Cause::Schedule }
    }

    /// The oldest tick that can have a first attempt now.
    pub(super) fn oldest_unclaimed(&self, record: &Record, moment: Moment) -> Option<Timestamp> {
        let Some(window) = self.policy.catch_up else {
            let tick = moment.current;
            let is_before_start = !self.run_on_start
                && record.last.is_none()
                && record.since.is_some_and(|since| tick <= since);
            let is_claimed = record.last.as_ref().is_some_and(|last| last.tick >= tick);
            let is_ruled_out = is_before_start || is_claimed || is_below_floor(record, tick);
            return (!is_ruled_out && !self.is_too_late(moment)).then_some(tick);
        };
        let cursor = record.cursor.filter(|cursor| *cursor < moment.current);
        let owed = cursor.and_then(|cursor| {
            self.schedule.ticks_after(cursor).find(|tick| !record.ahead.contains(tick))
        });
        let rearmed = record.rearmed.filter(|tick| between(*tick, moment.now) <= window);
        owed.into_iter().chain(rearmed).min().filter(|tick| *tick <= moment.now)
    }

    /// Whether `tick` can have a first attempt now, or once those before it are done.
    pub(super) fn is_unclaimed(&self, record: &Record, tick: Timestamp, moment: Moment) -> bool {
        let is_in_line =
            record.cursor.is_some_and(|cursor| tick > cursor) && !record.ahead.contains(&tick);
        self.oldest_unclaimed(record, moment).is_some_and(|oldest| {
            tick == oldest || (tick > oldest && (is_in_line || record.rearmed == Some(tick)))
        })
    }

    /// How many such ticks there are.
    pub(super) fn count_unclaimed(&self, record: &Record, moment: Moment) -> u64 {
        let Some(oldest) = self.oldest_unclaimed(record, moment) else { return 0 };
        if oldest == moment.current {
            return 1;
        }
        let after = record.cursor.map_or(oldest, |cursor| cursor.max(oldest));
        let is_counted = |tick: &&Timestamp| {
            **tick > after
                && record.rearmed != Some(**tick)
                && self.schedule.count(just_before(**tick), **tick) == 1
        };
        let ran_ahead = record.ahead.iter().filter(is_counted).count() as u64;
        1 + self.schedule.count(after, moment.now).saturating_sub(ran_ahead)
    }

    /// The attempt that follows `claim` by the schedule, if any does.
    pub(super) fn repeat(
        &self,
        record: &Record,
        claim: &Claim,
        is_loop: bool,
        moment: Moment,
    ) -> Option<Due> {
        let tick = claim.tick;
        if claim.request.is_some() {
            return None;
        }
        if claim.was_handed_over() {
            let cause = if claim.is_forced() { Cause::Force } else { self.cause(tick, moment) };
            return Some(Due {
                resumes: true,
                extra: claim.extra,
                ..Due::new(tick, claim.number(), cause)
            });
        }
        // A forced run that fails after a success does not make the tick run again.
        let succeeded = claim.succeeded()
            || (claim.is_forced()
                && record.last_success.as_ref().is_some_and(|run| run.tick == tick));
        if succeeded
            || claim.extra
            || claim.number() >= self.policy.attempts
            || is_below_floor(record, tick)
        {
            return None;
        }
        let not_before =
            claim.ended.and_then(|ended| self.retry_at(ended, claim.number(), is_loop, moment));
        let possible = not_before.or(claim.ended).or(claim.held_until).unwrap_or(claim.started);
        let start = not_before.map_or(moment.now, |time| time.max(moment.now));
        let is_in_time = match (self.policy.catch_up, self.policy.late) {
            (Some(window), _) => start <= later(tick, window),
            _ if tick != moment.current || start >= moment.next => false,
            (None, Some(late)) => start <= later(tick, late),
            (None, None) => !self.schedule.is_cron() || start <= later(possible, DEFAULT_LATE),
        };
        is_in_time.then(|| Due {
            not_before,
            ..Due::new(tick, claim.number() + 1, self.cause(tick, moment))
        })
    }

    /// The next attempt of the oldest request that was made by `made_by` and can start, or else of
    /// the one that can start first. With it comes whether it goes before the schedule's.
    pub(super) fn requested(
        &self,
        record: &Record,
        made_by: Timestamp,
        is_loop: bool,
        moment: Moment,
    ) -> Option<(Due, bool)> {
        let unrequested = record.claims().filter(|claim| claim.request.is_none());
        let latest_start = unrequested.map(|claim| claim.started).max();
        let next_of = |request: &Request| {
            let due = Due {
                not_before: request
                    .failed_at
                    .and_then(|failed| self.retry_at(failed, request.attempts, is_loop, moment)),
                resumes: request.handed_over,
                request: Some(request.id.clone()),
                extra: request.extra,
                ..Due::new(
                    *request.ticks.front()?,
                    request.attempts.saturating_add(1),
                    Cause::Trigger,
                )
            };
            // The two take turns, so that neither a backfill nor a backlog starves the other.
            let was_passed = latest_start > Some(request.served_at.unwrap_or(request.at));
            Some((due, request.handed_over || was_passed))
        };
        let requests = record.requests.pending.iter().filter(|request| request.at <= made_by);
        requests
            .filter_map(next_of)
            .min_by_key(|(due, _)| (due.waits_until(moment.now), !due.resumes))
    }
}

fn is_below_floor(record: &Record, tick: Timestamp) -> bool {
    record.floor.is_some_and(|floor| tick <= floor)
}
