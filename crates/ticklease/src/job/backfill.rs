//! Which of the ticks that a trigger names may run. No I/O.

use std::collections::BTreeSet;

use ticklease_core::{Error, Result, Timestamp};

use super::{
    Schedule,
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

/// An entry of the history, and which ticks it is about.
#[derive(Debug)]
pub(super) struct Known {
    entry: Logged,
    /// A gap's. Without one, an entry is about its first tick alone.
    schedule: Option<Schedule>,
}

impl Known {
    fn has(&self, tick: Timestamp) -> bool {
        !self.entry.extra && tick <= self.entry.last_tick() && self.at_or_before(tick) == Some(tick)
    }

    fn at_or_before(&self, time: Timestamp) -> Option<Timestamp> {
        let first = Some(self.entry.tick()).filter(|first| *first <= time)?;
        let within = self
            .schedule
            .as_ref()
            .and_then(|it| it.at_or_before(time.min(self.entry.last_tick())).ok());
        Some(within.unwrap_or(first))
    }

    /// They go on beyond the entry's last.
    fn ticks_from(&self, time: Timestamp) -> impl Iterator<Item = Timestamp> {
        let first = self.entry.tick();
        let later =
            self.schedule.iter().flat_map(move |it| it.ticks_after(first.max(just_before(time))));
        Some(first).filter(|first| *first >= time).into_iter().chain(later)
    }
}

impl Rules {
    pub(super) fn known(&self, history: Vec<Logged>) -> Vec<Known> {
        let ours = self.schedule.stored();
        let known = |entry: Logged| {
            let schedule = entry.gap.and_then(|_| match &entry.schedule {
                Some(stored) if !stored.same_as(&ours) => Schedule::from_stored(stored),
                _ => Some(self.schedule.clone()),
            });
            Known { entry, schedule }
        };
        history.into_iter().map(known).collect()
    }

    /// The tick at or before `at`, and each later one up to `until`. Those from before a change
    /// of the schedule are the ones that the history shows.
    pub(super) fn named_ticks(
        &self,
        (record, history): (&Record, &[Known]),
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
        let changed = record.changed.unwrap_or(Timestamp::MIN);
        let before_change =
            || history.iter().filter(|known| known.entry.tick() <= changed && !known.entry.extra);
        let oldest =
            before_change().map(|known| known.entry.tick()).min().unwrap_or(Timestamp::MAX);
        let is_ours = |tick: &Timestamp| *tick > changed || *tick < oldest;
        let ours = self.schedule.at_or_before(at)?;
        let theirs = before_change().filter_map(|known| known.at_or_before(at));
        let first = theirs.chain(Some(ours).filter(is_ours)).max().unwrap_or(ours);

        let mut ticks = BTreeSet::new();
        let mut add = |more: &mut dyn Iterator<Item = Timestamp>, last: Timestamp| {
            if ticks.len() <= MOST_TICKS {
                ticks.extend(more.take_while(|tick| *tick <= last.min(until)).take(MOST_TICKS + 1));
            }
        };
        add(&mut self.schedule.ticks_after(just_before(first)), changed.min(just_before(oldest)));
        add(&mut self.schedule.ticks_after(just_before(first).max(changed)), until);
        for known in before_change().filter(|known| known.entry.last_tick() >= first) {
            add(&mut known.ticks_from(first), known.entry.last_tick());
        }
        if ticks.len() > MOST_TICKS {
            return Err(Error::invalid(format!(
                "there are over {MOST_TICKS} ticks from {at} to {until}; request them in parts"
            )));
        }
        Ok(ticks.into_iter().collect())
    }

    /// Why `tick` is left out of a request, if it is. The `history` comes newest first.
    pub(super) fn reason_against(
        &self,
        (record, history): (&Record, &[Known]),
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
        if goes_on {
            return Some("owed");
        }
        if self.is_unclaimed(record, tick, moment) {
            // A pause may outlast it. A request for it `again` would stay if the schedule came first.
            return (record.paused.is_none() || again).then_some("owed");
        }
        if again {
            return None;
        }
        let is_last_success =
            record.last_success.as_ref().is_some_and(|run| run.tick == tick && !run.extra);
        if is_last_success
            || history.iter().any(|known| known.has(tick) && known.entry.outcome() == "success")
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
        let is_doubtful = |known: &Known| {
            hides(&known.entry)
                || (known.has(tick) && !did_not_succeed.contains(&known.entry.outcome()))
        };
        let mut sure = history.iter().take_while(|known| !is_doubtful(known));
        (!sure.any(|known| known.has(tick) && !known.entry.may_follow_success()))
            .then_some("unknown")
    }
}

#[cfg(test)]
mod tests;
