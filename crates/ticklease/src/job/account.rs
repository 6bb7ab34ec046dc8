//! Brings a job's record up to date with what has happened since it was written. No I/O.
//!
//! Every reader does this to its own copy. It is stored with the next claim.

use ticklease_core::{Entry, Result, Timestamp};

use super::{
    Schedule,
    rules::{Moment, Rules, just_before},
};
use crate::{
    Outcome,
    env::{between, earlier},
    record::{
        Claim, Record,
        log::{Logged, MISSED},
    },
};

/// A record that is up to date, for those who know the job only by name.
pub(super) struct View {
    pub(super) record: Record,
    /// The stored rules, and the moment in their schedule.
    pub(super) rules: Option<(Rules, Moment)>,
}

impl View {
    /// It does not yet show the ticks that were missed.
    pub(super) fn reconciled(entry: &Entry, now: Timestamp) -> Result<Self> {
        let mut record = Record::of(entry)?;
        let rules = Rules::stored_in(&record);
        reconcile(
            &mut record,
            rules.as_ref().map(|rules| &rules.schedule),
            holder_of(entry).as_deref(),
            now,
        );
        let with_moment =
            |rules: Rules| Moment::of(&rules.schedule, now).ok().map(|moment| (rules, moment));
        Ok(Self { record, rules: rules.and_then(with_moment) })
    }

    pub(super) fn of(entry: &Entry, now: Timestamp) -> Result<Self> {
        let mut view = Self::reconciled(entry, now)?;
        view.pass_missed();
        Ok(view)
    }

    pub(super) fn pass_missed(&mut self) {
        if let Some((rules, moment)) = &self.rules {
            rules.pass_missed(&mut self.record, *moment, Timestamp::MAX);
        }
    }
}

/// The id of the lease that holds the entry's key, as a claim has it.
pub(super) fn holder_of(entry: &Entry) -> Option<String> {
    entry.holder.as_ref().map(|holder| holder.id.to_string())
}

/// Accounts for a pause that is over, a run that was lost, and whatever 0.1 has done.
pub(super) fn reconcile(
    record: &mut Record,
    schedule: Option<&Schedule>,
    holder: Option<&str>,
    now: Timestamp,
) {
    record.paused.take_if(|pause| pause.until.is_some_and(|until| until <= now));
    close_if_over(record, holder);
    match record.last.as_ref() {
        Some(last) if last.cause.is_none() => {
            // A late refund of 0.1's can bring an older claim back while a requested run goes on.
            let last = last.clone();
            begin_earlier(record, schedule, last.tick);
            let running = record.open.take();
            adopt_old_claim(record, last, schedule, now);
            close_if_over(record, holder);
            record.open = record.open.take().or(running);
        }
        None if record.since.is_none() => {
            // 0.1 has forgotten the job, and with it the only sign of what it ran.
            if let Some((schedule, current)) =
                schedule.and_then(|it| Some((it, it.at_or_before(now).ok()?)))
            {
                adopt_old_forget(record, schedule, current, now);
            }
        }
        _ => record.cursor = record.cursor.or(record.since),
    }
}

fn close_if_over(record: &mut Record, holder: Option<&str>) {
    let Some(open) = record.open.as_ref().filter(|open| holder != Some(&open.lease)) else {
        return;
    };
    // 0.1 records the end of its own runs, and of a detached tick, but leaves `open` as it is.
    let known =
        record.last.iter().chain(&record.last_success).find(|claim| claim.lease == open.lease);
    let ended = match known {
        // The `last_success` that 0.1 writes does not say which ticks it may have run before.
        Some(claim) => Claim { unseen_from: open.unseen_from, ..claim.clone() },
        None if open.unseen_from.is_none() => open.clone(),
        None => Claim { outcome: Some(Outcome::Unknown.as_str().into()), ..open.clone() },
    };
    record.close(&ended);
}

fn adopt_old_claim(
    record: &mut Record,
    mut claim: Claim,
    schedule: Option<&Schedule>,
    now: Timestamp,
) {
    claim.cause = Some(claim.cause().into());
    claim.unseen_from = Some(pass_unseen(record, schedule, claim.tick, now));
    (record.rearmed, record.open) = (None, Some(claim.clone()));
    record.set_last(claim);
}

/// If 0.1 has taken back the claim that the history begins with, and so brought back that of `tick`,
/// enters the ticks between the two.
fn begin_earlier(record: &mut Record, schedule: Option<&Schedule>, tick: Timestamp) {
    let first = match record.history.kept(1).is_empty() {
        true => record.open.as_ref().map(|open| open.tick),
        false => record.history.get(0).map(Logged::tick),
    };
    if let Some((schedule, first)) = schedule.zip(first.min(record.cursor)) {
        enter_gap(record, schedule, [tick, just_before(first)], Outcome::Unknown.as_str(), None);
    }
}

fn adopt_old_forget(record: &mut Record, schedule: &Schedule, current: Timestamp, now: Timestamp) {
    let cursor = record.cursor;
    // 0.1 may have run the tick at the cursor after all, or tried a forced one again. No claim is
    // left to say so, and its attempts are not stored.
    let is_open = |tick: &Timestamp| !record.history.shows_success(*tick);
    let at_cursor = cursor.and_then(|it| schedule.at_or_before(it).ok());
    record.cursor = at_cursor.filter(is_open).map(just_before).or(cursor);
    record.ahead.retain(|tick| *tick >= current || !is_open(tick));
    pass_unseen(record, Some(schedule), current, now);
    rearm(record, current, current);
    if cursor < Some(current) {
        // The history has nothing on this tick yet, so it is missed unless it runs.
        record.cursor = Some(just_before(current));
    }
}

/// Moves the cursor to `tick`, over ticks that 0.1 may have run, and returns the first of them.
/// That is the last one that was seen claimed, since 0.1 may have tried it again.
fn pass_unseen(
    record: &mut Record,
    schedule: Option<&Schedule>,
    tick: Timestamp,
    now: Timestamp,
) -> Timestamp {
    let tick_at = |time| schedule.and_then(|it| it.at_or_before(time).ok()).unwrap_or(time);
    let first =
        record.passed_from.into_iter().chain(record.cursor).map(tick_at).fold(tick, Ord::min);
    if let Some(schedule) = schedule {
        pass(record, schedule, just_before(tick), Outcome::Unknown.as_str(), None);
    }
    move_cursor(record, tick);
    record.behind = None;
    record.requests.drop_unseen(|requested| (first..tick).contains(&requested), now);
    first
}

/// Lets `tick` run again, and takes back whatever lies beyond the `current` tick by a wrong clock.
pub(super) fn rearm(record: &mut Record, tick: Timestamp, current: Timestamp) {
    (record.last, record.floor) = (None, record.floor.min(Some(just_before(tick))));
    record.changed = record.changed.min(Some(current));
    (record.rearmed, record.since) = (Some(tick), Some(just_before(tick)));
    record.cursor = Some(record.cursor.map_or(current, |cursor| cursor.min(current)));
    record.ahead.retain(|ahead| *ahead <= current);
    record.behind.take_if(|behind| behind.tick >= tick);
}

pub(super) fn move_cursor(record: &mut Record, to: Timestamp) {
    if record.cursor < Some(to) {
        (record.passed_from, record.cursor) = (record.passed_from.or(record.cursor), Some(to));
    }
    record.ahead.retain(|tick| *tick > to);
}

/// Moves the cursor to `until`, and enters the unclaimed ticks on its way in the history.
/// Returns those gaps.
fn pass(
    record: &mut Record,
    schedule: &Schedule,
    until: Timestamp,
    outcome: &str,
    why: Option<&str>,
) -> Vec<Logged> {
    let mut gaps = Vec::new();
    while let Some(cursor) = record.cursor.filter(|cursor| *cursor < until) {
        let ran_ahead = record.ahead.first().copied().filter(|tick| *tick <= until);
        let end = ran_ahead.map_or(until, just_before);
        gaps.extend(enter_gap(record, schedule, [cursor, end], outcome, why));
        move_cursor(record, ran_ahead.unwrap_or(until));
    }
    gaps
}

/// Enters the ticks after `start` and up to `end` in the history, if there are any.
fn enter_gap(
    record: &mut Record,
    schedule: &Schedule,
    [start, end]: [Timestamp; 2],
    outcome: &str,
    why: Option<&str>,
) -> Option<Logged> {
    let first = schedule.after(start).ok().filter(|first| *first <= end)?;
    let last = schedule.at_or_before(end).unwrap_or(first);
    let mut gap = Logged::gap([first, last], schedule.count(start, end), outcome, why);
    gap.schedule = Some(schedule.stored().into());
    let follows = |tick| schedule.after(tick).is_ok_and(|next| next == first);
    record.history.push_gap(gap.clone(), record.options.history, follows);
    Some(gap)
}

/// Gives up the ticks up to `until`, and returns the gaps.
pub(super) fn give_up(
    record: &mut Record,
    schedule: Option<&Schedule>,
    until: Timestamp,
    why: &str,
) -> Vec<Logged> {
    let gaps = schedule.map(|schedule| pass(record, schedule, until, MISSED, Some(why)));
    move_cursor(record, until);
    record.rearmed.take_if(|tick| *tick <= until);
    record.floor = record.floor.max(Some(until));
    gaps.unwrap_or_default()
}

impl Rules {
    /// Gives up what the `old` schedule leaves unclaimed up to `start`, and returns the gaps.
    pub(super) fn take_over(
        &self,
        record: &mut Record,
        old: Option<&Schedule>,
        start: Timestamp,
    ) -> Vec<Logged> {
        const WHY: &str = "the schedule was changed";
        // If a daily job moves to an hour that has passed, that day has a tick in neither schedule.
        let is_lost = |tick: &Timestamp| {
            let around =
                old.filter(|old| !old.is_never()).and_then(|old| Moment::of(old, start).ok());
            around.is_some_and(|old| between(*tick, old.next) < between(old.current, *tick))
        };
        let lost = self.schedule.at_or_before(start).ok().filter(is_lost);
        let mut gaps = give_up(record, old, lost.map_or(start, just_before), WHY);
        gaps.extend(give_up(record, Some(&self.schedule), start, WHY));
        record.changed = record.changed.max(Some(start));
        gaps
    }

    /// Enters the ticks before `spared` that can no longer be claimed as missed, and returns the gaps.
    pub(super) fn pass_missed(
        &self,
        record: &mut Record,
        moment: Moment,
        spared: Timestamp,
    ) -> Vec<Logged> {
        let until = match self.policy.catch_up {
            Some(window) => just_before(earlier(moment.now, window)),
            None if self.is_too_late(moment) => moment.current,
            None => just_before(moment.current),
        };
        pass(record, &self.schedule, until.min(just_before(spared)), MISSED, None)
    }
}

#[cfg(test)]
mod tests;
