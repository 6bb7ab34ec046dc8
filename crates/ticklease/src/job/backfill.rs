//! Which of the ticks that a trigger names may run. No I/O.

use ticklease_core::{Error, Result, Timestamp};

use super::{
    decide::MAX_SKEW,
    rules::{Moment, Rules, just_before},
};
use crate::{
    env::between,
    record::{
        HANDED_OVER, Record,
        log::{Logged, MISSED},
        requests::MOST_TICKS,
    },
};

impl Rules {
    /// The tick at or before `at`, and each later one up to `until`.
    pub(super) fn named_ticks(
        &self,
        at: Timestamp,
        until: Option<Timestamp>,
        now: Timestamp,
    ) -> Result<Vec<Timestamp>> {
        if self.schedule.is_never() {
            return Err(Error::invalid("it has no ticks; trigger it without a time"));
        }
        let until = until.unwrap_or(at);
        if until < at {
            return Err(Error::invalid(format!("until, {until}, is before at, {at}")));
        }
        // The caller's clock may be a little ahead, and still mean the current tick.
        if between(now, until) > MAX_SKEW || self.schedule.at_or_before(until)? > now {
            return Err(Error::invalid(format!(
                "{until} is in the future, as the store's time is {now:.0}; name a tick that has come"
            )));
        }
        let ticks = self.schedule.ticks_after(just_before(self.schedule.at_or_before(at)?));
        let ticks: Vec<_> = ticks.take_while(|tick| *tick <= until).take(MOST_TICKS + 1).collect();
        if ticks.len() > MOST_TICKS {
            return Err(Error::invalid(format!(
                "there are over {MOST_TICKS} ticks from {at} to {until}; request them in parts"
            )));
        }
        Ok(ticks)
    }

    /// Whether `entry` is a missed gap in another schedule. A tick of this one may have run
    /// between two of its ticks.
    pub(super) fn is_foreign_gap(&self, entry: &Logged) -> bool {
        entry.outcome() == MISSED
            && entry.count() > 1
            && self.schedule.count(just_before(entry.tick()), entry.last_tick()) != entry.count()
    }

    /// Why `tick` is left out of a request, if it is. The `history` comes newest first.
    pub(super) fn reason_against(
        &self,
        (record, history): (&Record, &[Logged]),
        tick: Timestamp,
        again: bool,
        moment: Moment,
    ) -> Option<&'static str> {
        if record
            .requests
            .pending
            .iter()
            .any(|request| !request.extra && request.ticks.contains(&tick))
        {
            return Some("requested");
        }
        if record.open.as_ref().is_some_and(|open| open.tick == tick && !open.extra) {
            return (!again).then_some("running");
        }
        let mut claims = record.claims();
        let goes_on = claims
            .any(|claim| claim.tick == tick && self.repeat(record, claim, false, moment).is_some());
        if goes_on || self.is_unclaimed(record, tick, moment) {
            return Some("owed");
        }
        if again {
            return None;
        }
        let is_about =
            |entry: &Logged| !entry.extra && (entry.tick()..=entry.last_tick()).contains(&tick);
        let is_last_success =
            record.last_success.as_ref().is_some_and(|run| run.tick == tick && !run.extra);
        if is_last_success
            || history.iter().any(|entry| is_about(entry) && entry.outcome() == "success")
        {
            return Some("succeeded");
        }
        // A run that may follow a success says nothing of the earlier ones, which the history may
        // have lost, or never had if 0.1 made them.
        let hides = |entry: &Logged| {
            entry.unseen_from.is_some_and(|first| {
                (first..entry.tick()).contains(&tick)
                    || (entry.tick() == tick && entry.may_follow_success())
            })
        };
        let did_not_succeed = [MISSED, "failure", "abandoned", "lost", HANDED_OVER];
        let is_doubtful = |entry: &Logged| {
            hides(entry) || (is_about(entry) && !did_not_succeed.contains(&entry.outcome()))
        };
        let mut known = history.iter().take_while(|entry| !is_doubtful(entry));
        (!known.any(|entry| is_about(entry) && !entry.may_follow_success())).then_some("unknown")
    }
}

#[cfg(test)]
mod tests;
