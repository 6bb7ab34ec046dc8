//! One look at a job, from its stored record to a decision and the record to store. No I/O.

use ticklease_core::{Result, Timestamp};

use super::{
    Cause,
    account::{give_up, move_cursor, reconcile},
    decide::{Decision, MAX_SKEW, Situation, Want, check_skew},
    due::Due,
    rules::{Moment, Rules, just_before},
};
use crate::{
    Outcome,
    env::{between, earlier},
    record::{
        Claim, Policy, Record,
        log::{Logged, MISSED},
    },
};

/// An attempt that makes 0.1 think that none is left.
const OUT_OF_ATTEMPTS: u32 = 1_000_000;
/// The most ticks that may have run out of turn while older ones are owed.
const MOST_AHEAD: usize = 100;

pub(super) struct Plan {
    pub(super) decision: Decision,
    /// Whether the record must be stored even if nothing is claimed.
    pub(super) must_store: bool,
    /// The gaps that the record has gained.
    pub(super) missed: Vec<Logged>,
    /// The stored schedule, if it has other ticks than this replica's.
    pub(super) other_schedule: Option<String>,
}

/// What a claim has replaced in the record.
pub(super) struct Replaced {
    last: Option<Claim>,
    behind: Option<Claim>,
    cursor: Option<Timestamp>,
    passed_from: Option<Timestamp>,
    ahead: Vec<Timestamp>,
    rearmed: Option<Timestamp>,
    /// The cursor that the claim has left.
    cursor_after: Option<Timestamp>,
    /// The tick, if the claim was the first to account for it.
    first_of: Option<Timestamp>,
}

impl Rules {
    /// Brings `record` up to date, and decides. `holder` is the lease that holds the key.
    pub(super) fn plan(
        &self,
        record: &mut Record,
        holder: Option<&str>,
        (want, serves_requests): (Want, bool),
        moment: Moment,
    ) -> Result<Plan> {
        check_skew(record, moment.now)?;
        let (is_new, was_paused) = (record.schedule.is_none(), record.paused.is_some());
        let is_as_stored =
            record.schedule.as_ref().is_some_and(|it| it.same_as(&self.schedule.stored()));
        let other = (!is_as_stored).then(|| Rules::stored_in(record)).flatten();
        let stored_schedule =
            if is_as_stored { Some(&self.schedule) } else { other.as_ref().map(|it| &it.schedule) };
        reconcile(record, stored_schedule, holder, moment.now);

        let is_changed = !is_new
            && !is_as_stored
            && !stored_schedule
                .is_some_and(|stored| stored.has_ticks_of(&self.schedule, moment.now));
        let other_schedule =
            record.schedule.as_ref().filter(|_| is_changed).map(ToString::to_string);
        let policy = Policy { other: record.options.other.clone(), ..self.policy.clone() };
        let has_news = !is_as_stored || policy != record.options;
        let mut missed = Vec::new();
        if want == Want::Force && !is_new {
            // An operator who forces a run retypes the schedule and the options, and may get them wrong.
            if let Some(stored) = Rules::stored_in(record) {
                missed = stored.pass_missed(
                    record,
                    Moment::of(&stored.schedule, moment.now)?,
                    moment.current,
                );
            }
        } else {
            record.options = policy;
            if is_new {
                self.start(record, want, moment);
            } else if is_changed {
                missed = self.take_over(record, stored_schedule, self.start_time(want, moment));
            }
            record.set_schedule(self.schedule.stored());
            missed.extend(self.pass_missed(record, moment, Timestamp::MAX));
        }

        let situation =
            Situation { want, serves_requests, is_held: holder.is_some(), is_new, moment };
        let decision = self.decide(record, situation)?;
        let must_store = (was_paused && record.paused.is_none())
            || match want {
                Want::Loop { has_looked, .. } => {
                    is_new || (!has_looked && (has_news || !missed.is_empty()))
                }
                // Nothing would be owed, and no trigger taken, for a job that the store does not know.
                _ => {
                    let is_needed = self.policy.catch_up.is_some() || self.schedule.is_never();
                    is_needed && is_new && matches!(decision, Decision::Skip(_))
                }
            };
        Ok(Plan { decision, must_store, missed, other_schedule })
    }

    /// The time up to which ticks are not this caller's, if it finds no record or another schedule.
    fn start_time(&self, want: Want, moment: Moment) -> Timestamp {
        let is_late = self.late().is_some_and(|late| between(moment.current, moment.now) > late);
        match want {
            _ if self.schedule.is_never() => moment.now,
            Want::Loop { waited, .. } if !self.run_on_start => earlier(moment.now, waited),
            Want::Loop { .. } if self.is_too_late(moment) => moment.now,
            Want::Loop { .. } | Want::Force => just_before(moment.current),
            _ if is_late => moment.now,
            _ => just_before(moment.current),
        }
    }

    fn start(&self, record: &mut Record, want: Want, moment: Moment) {
        let mut start = self.start_time(want, moment);
        if matches!(want, Want::Loop { has_looked: true, .. }) {
            // The record is gone, and another replica may have run the current tick just before.
            (start, record.floor) = (moment.now, Some(moment.now));
        }
        (record.since, record.cursor) = (Some(start), Some(start));
    }

    /// The claim for `due`, but for who makes it and when.
    pub(super) fn claim_for(
        &self,
        record: &Record,
        due: &Due,
        want: Want,
        moment: Moment,
    ) -> Claim {
        // 0.1 knows nothing of these, so it must leave the retries to others.
        let bars_old = |policy: &Policy| policy.checkpoint_per_tick || policy.retry_delay.is_some();
        let is_masked =
            due.request.is_some() || bars_old(&self.policy) || bars_old(&record.options);
        let mut pending = record.requests.pending.iter();
        let trigger = match due.cause {
            Cause::Force | Cause::Trigger => "force",
            _ if want.is_loop() => "loop",
            _ => "call",
        };
        Claim {
            tick: due.tick,
            attempt: if is_masked {
                OUT_OF_ATTEMPTS.max(self.policy.attempts)
            } else {
                due.attempt
            },
            exact_attempt: is_masked.then_some(due.attempt),
            trigger: trigger.into(),
            cause: Some(due.cause.as_str().into()),
            request: due.request.clone(),
            again: pending.any(|it| it.again && Some(&it.id) == due.request.as_ref()),
            extra: due.extra,
            aside: !self.goes_in_last(record, due, moment),
            started: moment.now,
            ..Claim::default()
        }
    }

    /// Whether the claim for `due` replaces the record's `last`. A requested run does so only where
    /// nothing else would keep a replica from running its tick again.
    fn goes_in_last(&self, record: &Record, due: &Due, moment: Moment) -> bool {
        // A replica whose clock is behind can be asked for a tick that it has yet to reach.
        let is_current =
            if due.extra { self.schedule.is_never() } else { due.tick >= moment.current };
        let is_plain = is_current || due.request.is_none();
        // It may still be the current tick for a replica whose clock is behind.
        let is_recent =
            || self.schedule.after(due.tick).is_ok_and(|next| between(next, moment.now) < MAX_SKEW);
        let Some(last) = &record.last else {
            // A replica of 0.1 would take a tick from after the job's start, or a forgotten one.
            let is_open = record.rearmed == Some(due.tick)
                || record.since.is_some_and(|since| since < due.tick);
            return is_plain || (!due.extra && is_open && is_recent());
        };
        let may_be_retried = last.tick == due.tick && !last.succeeded();
        last.tick <= due.tick && (is_plain || (!due.extra && (may_be_retried || is_recent())))
    }

    /// Enters `claim` in the record.
    pub(super) fn enter(&self, record: &mut Record, claim: &Claim, moment: Moment) -> Replaced {
        let (tick, is_in_turn) = (claim.tick, !claim.is_forced());
        let mut replaced = Replaced {
            last: record.last.clone(),
            behind: record.behind.clone(),
            cursor: record.cursor,
            passed_from: record.passed_from,
            ahead: record.ahead.clone(),
            rearmed: record.rearmed,
            cursor_after: None,
            first_of: (!claim.extra && record.cursor < Some(tick) && !record.ahead.contains(&tick))
                .then_some(tick),
        };
        if !claim.aside {
            let stored = if is_in_turn { None } else { Rules::stored_in(record) };
            let goes_on = |earlier: &&Claim| {
                earlier.tick < tick
                    && stored
                        .as_ref()
                        .is_some_and(|it| it.repeat(record, earlier, false, moment).is_some())
            };
            let behind = record.claims().find(goes_on).cloned();
            record.behind = behind;
        } else if claim.request.is_none() {
            record.behind = Some(claim.clone());
        }
        if !claim.extra {
            record.rearmed.take_if(|rearmed| *rearmed == tick || (is_in_turn && *rearmed < tick));
            if is_in_turn { move_cursor(record, tick) } else { note_ahead(record, tick) }
        }
        if !claim.aside {
            record.set_last(claim.clone());
        }
        record.open = Some(claim.clone());
        replaced.cursor_after = record.cursor;
        replaced
    }
}

fn note_ahead(record: &mut Record, tick: Timestamp) {
    if let (Err(place), true) = (record.ahead.binary_search(&tick), record.cursor < Some(tick)) {
        record.ahead.insert(place, tick);
    }
    if record.ahead.len() > MOST_AHEAD {
        let schedule = Rules::stored_in(record).map(|rules| rules.schedule);
        give_up(record, schedule.as_ref(), record.ahead[0], "too many later ticks were forced");
    }
}

impl Replaced {
    /// Takes the claim of `lease` back, if it is still open. Returns whether it was.
    pub(super) fn restore(&self, record: &mut Record, lease: &str) -> bool {
        let is_ours =
            |claim: &Option<Claim>| claim.as_ref().is_some_and(|claim| claim.lease == lease);
        if !is_ours(&record.open) {
            return false;
        }
        if is_ours(&record.last) || is_ours(&record.behind) {
            record.behind.clone_from(&self.behind);
            record.rearmed = record.rearmed.or(self.rearmed);
        }
        let is_followed_by_old = record.last.as_ref().is_some_and(|last| {
            last.lease != lease && Some(&last.lease) != self.last.as_ref().map(|it| &it.lease)
        });
        if is_ours(&record.last) {
            record.last.clone_from(&self.last);
            record.passed_from = self.passed_from.or(self.cursor);
        }
        if record.cursor == self.cursor_after {
            (record.cursor, record.ahead) = (self.cursor, self.ahead.clone());
        } else if let Some(tick) = self.first_of {
            record.ahead.retain(|ahead| *ahead != tick);
            if record.cursor >= Some(tick) {
                // The cursor has passed the tick meanwhile, and took it for one that ran.
                let outcome = if is_followed_by_old { Outcome::Unknown.as_str() } else { MISSED };
                let gap = Logged::gap([tick, tick], 1, outcome, None);
                record.history.push_gap(gap, record.options.history, |_| false);
            }
        }
        record.passed_from.take_if(|from| Some(*from) >= record.cursor);
        record.open = None;
        true
    }
}
