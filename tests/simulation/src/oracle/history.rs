//! The history agrees with what ran.

use ticklease::{HistoryEntry, Timestamp};

use super::{
    runs::{Account, Outcome, Run},
    stored::Stored,
};
use crate::{setup::Cadence, world::World};

/// What the release of `run` has recorded, which must be what the work did.
pub(super) fn judge_outcome(world: &World, run: &Run, stored: &Stored) -> Option<Outcome> {
    let word = stored.history.recent.last().map(|it| it.outcome.as_deref().unwrap_or("success"));
    let all = [Outcome::Success, Outcome::Failure, Outcome::Abandoned, Outcome::HandedOver];
    let outcome = all.into_iter().find(|outcome| Some(outcome.word()) == word);
    // Work can be cancelled or dropped at any moment, also just as it ends.
    let is_true = match outcome {
        Some(Outcome::Failure | Outcome::Abandoned) => true,
        outcome => outcome.is_some() && outcome == run.work,
    };
    world.check(is_true, format_args!("the history has {word:?} for {run:?}"));
    outcome
}

/// No tick that has run is entered as missed.
pub(super) fn judge_gaps(world: &World, account: &Account, old: &Stored, new: &Stored) {
    for (number, entry) in new.history.numbered() {
        let (Some((last, _)), Some("missed")) = (entry.gap, entry.outcome.as_deref()) else {
            continue;
        };
        let known = old.history.numbered().find(|(known, _)| *known == number);
        let is_new = |tick: Timestamp| match known.and_then(|(_, known)| known.gap) {
            Some((known_last, _)) => tick > known_last,
            None => tick.as_microsecond() >= entry.t,
        };
        let ran = |it: &&Run| it.is_granted && !it.is_extra && it.tick <= last && is_new(it.tick);
        // A gap says nothing of another schedule's ticks.
        let cadences = [old, new].into_iter().filter_map(Stored::cadence);
        let is_in_both =
            |run: &&Run| cadences.clone().all(|it| it.at_or_before(run.tick) == run.tick);
        let run = account
            .runs
            .iter()
            .filter(|run| !account.is_forgotten(run))
            .filter(ran)
            .find(is_in_both);
        world.check(run.is_none(), format_args!("the history has as missed {run:?}"));
    }
}

fn is_entry_of(entry: &HistoryEntry, run: &Run) -> bool {
    let started = entry.started.map(Timestamp::as_microsecond);
    let outcome = run.outcome.map_or("lost", Outcome::word);
    (entry.tick, entry.extra, started)
        == (run.tick, run.is_extra, Some(run.started.as_microsecond()))
        && entry.owner.as_ref() == Some(&run.owner)
        && run.told.is_none_or(|(attempt, cause)| {
            (attempt, cause.as_str()) == (entry.attempt, &entry.cause)
        })
        && (entry.outcome == outcome || (run.is_old && entry.outcome == "unknown"))
}

impl World {
    /// Judges all of the history, newest first, once nothing runs.
    pub(crate) fn judge_history(&self, history: &[HistoryEntry]) {
        let account = &self.oracle.0.lock().job;
        let mut runs = account.standing().rev().filter(|run| !run.is_old);
        for entry in history.iter().filter(|entry| entry.attempt > 0) {
            // A new replica sees only some of an old one's runs, and after a refund out of order.
            let old = account.runs.iter().find(|run| run.is_old && is_entry_of(entry, run));
            let run = old.or_else(|| runs.next());
            self.check(
                run.is_some_and(|run| is_entry_of(entry, run)),
                format_args!("the history has {entry:?} in place of {run:?}"),
            );
        }
        if history.len() > 32 {
            self.count("histories of three blocks");
        }
        if history.len() < self.setup.history as usize {
            let run = runs.next();
            self.check(run.is_none(), format_args!("the history lacks {run:?}"));
        }
        if history.len() < self.setup.history as usize && !self.setup.has_changes {
            self.judge_coverage(account, history);
        }
    }

    /// From its first tick to its last, a whole history leaves none out.
    fn judge_coverage(&self, account: &Account, history: &[HistoryEntry]) {
        let entries = || history.iter().filter(|entry| !entry.extra);
        let in_turn = || entries().filter(|entry| entry.cause != "trigger").map(|entry| entry.tick);
        let Some((first, last)) = in_turn().min().zip(in_turn().max()) else { return };
        let first = account.first_start.map_or(first, |start| first.max(start));
        for tick in Cadence::USUAL.ticks_after(first).take_while(|tick| *tick < last) {
            let is_shown = entries().any(|entry| (entry.tick..=entry.last_tick).contains(&tick));
            self.check(is_shown, format_args!("the history says nothing of {tick}"));
        }
        for gap in entries().filter(|entry| entry.attempt == 0) {
            self.count(if gap.outcome == "missed" { "missed gaps" } else { "unknown gaps" });
            let seconds = gap.last_tick.as_second() - gap.tick.as_second();
            let is_counted = gap.count as i64 == seconds / Cadence::USUAL.period + 1;
            self.check(is_counted, format_args!("the history miscounts {gap:?}"));
        }
    }
}
