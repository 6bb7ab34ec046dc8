//! A job's rules, and the times that follow from them. No I/O.

use std::time::Duration;

use ticklease_core::{Result, Timestamp, kit::later};

use super::Schedule;
use crate::{
    env::{between, doubled, earlier},
    record::{Policy, Record},
};

/// How late a cron tick's attempt may start, unless the job says otherwise.
pub(super) const DEFAULT_LATE: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub(super) struct Rules {
    pub(super) schedule: Schedule,
    pub(super) policy: Policy,
    pub(super) early: Early,
    pub(super) run_on_start: bool,
}

/// The lesser of `limit` and the period divided by `parts`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Early {
    pub(super) limit: Duration,
    pub(super) parts: u32,
}

impl Default for Early {
    fn default() -> Self {
        Self { limit: Duration::from_secs(5), parts: 10 }
    }
}

/// A time with the ticks on both sides of it. With no ticks, those are the ends of time.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moment {
    pub(super) now: Timestamp,
    pub(super) current: Timestamp,
    pub(super) next: Timestamp,
}

impl Moment {
    pub(super) fn of(schedule: &Schedule, now: Timestamp) -> Result<Self> {
        if schedule.is_never() {
            return Ok(Self { now, current: Timestamp::MIN, next: Timestamp::MAX });
        }
        Ok(Self { now, current: schedule.at_or_before(now)?, next: schedule.after(now)? })
    }

    pub(super) fn period(&self) -> Duration {
        between(self.current, self.next)
    }

    pub(super) fn next_at(&self) -> Option<Timestamp> {
        Some(self.next).filter(|next| *next != Timestamp::MAX)
    }
}

/// The latest time before `tick`.
pub(super) fn just_before(tick: Timestamp) -> Timestamp {
    earlier(tick, Duration::from_nanos(1))
}

impl Rules {
    /// Those that the job last ran on, if this release can follow them.
    pub(super) fn stored_in(record: &Record) -> Option<Self> {
        let schedule = Schedule::from_stored(record.schedule.as_ref()?)?;
        Some(Self {
            schedule,
            policy: record.options.clone(),
            early: Early::default(),
            run_on_start: false,
        })
    }

    /// How long after its time a tick's first attempt may start, if there is no catch-up.
    pub(super) fn late(&self) -> Option<Duration> {
        self.policy.late.or(self.schedule.is_cron().then_some(DEFAULT_LATE))
    }

    /// Whether the current tick is too old for a first attempt.
    pub(super) fn is_too_late(&self, moment: Moment) -> bool {
        let limit = self.policy.catch_up.or(self.late());
        self.schedule.is_never()
            || limit.is_some_and(|limit| between(moment.current, moment.now) > limit)
    }

    /// Whether a try waits for the coming tick.
    pub(super) fn is_near(&self, moment: Moment) -> bool {
        between(moment.now, moment.next) <= self.early.limit.min(moment.period() / self.early.parts)
    }

    /// Whether a lost run must have said how long it was alive, for its retry to be in time.
    pub(super) fn needs_signs_of_life(&self) -> bool {
        let Policy { catch_up, late, attempts, .. } = self.policy;
        attempts > 1 && self.schedule.is_cron() && catch_up.or(late).is_none()
    }

    /// When the next attempt may start, after attempt number `attempt` has `failed`. Without a
    /// `retry_delay` only loops wait, so that they do not use up the attempts within milliseconds.
    pub(super) fn retry_at(
        &self,
        failed: Timestamp,
        attempt: u32,
        is_loop: bool,
        moment: Moment,
    ) -> Option<Timestamp> {
        let (first, longest) = match self.policy.retry_delay {
            Some(delay) => (delay, Duration::MAX),
            None if is_loop => {
                (Duration::from_secs(1), (moment.period() / 10).min(Duration::from_secs(60)))
            }
            None => return None,
        };
        Some(later(failed, doubled(attempt.saturating_sub(1), first, longest)))
    }
}
