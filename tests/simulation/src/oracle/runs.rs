//! The oracle's own account of the job: each claim, what became of it, and what operators did.

use std::{collections::BTreeMap, sync::Arc};

use ticklease::{Cause, Clock, LeaseId, Tick, Timestamp};
use ticklease_core::Entry;

use super::{Belief, Intent, grants, history, order, requests, stored::Stored};
use crate::{setup::Cadence, world::World};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Success,
    Failure,
    Abandoned,
    HandedOver,
}

impl Outcome {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Abandoned => "abandoned",
            Self::HandedOver => "handed_over",
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Reason {
    Schedule,
    Force,
    /// With the request's id.
    Request(String),
}

/// A claim that has reached the store.
#[derive(Debug)]
pub(super) struct Run {
    pub(super) lease: LeaseId,
    pub(super) tick: Timestamp,
    pub(super) reason: Reason,
    pub(super) is_extra: bool,
    pub(super) is_old: bool,
    pub(super) owner: String,
    pub(super) started: Timestamp,
    pub(super) checkpoint_per_tick: bool,
    /// How often its tick had been forgotten.
    pub(super) forgets: usize,
    /// Whether an actor was handed it.
    pub(super) is_granted: bool,
    /// The attempt and the cause that the actor was told.
    pub(super) told: Option<(u32, Cause)>,
    pub(super) is_taken_back: bool,
    /// How the work ended, if it did.
    pub(super) work: Option<Outcome>,
    /// What its release recorded, if that came while it held the key.
    pub(super) outcome: Option<Outcome>,
}

impl Run {
    pub(super) fn has_tick_of(&self, other: &Self) -> bool {
        (self.tick, self.is_extra) == (other.tick, other.is_extra)
            && (!self.is_extra || self.reason == other.reason)
    }
}

#[derive(Default)]
pub(super) struct Account {
    /// In the order of their claims.
    pub(super) runs: Vec<Run>,
    /// Each tick that a `forget` may have re-armed, once for each time.
    pub(super) forgotten: Vec<Timestamp>,
    /// The `forget` commands that have cleared a claim.
    forgets: Vec<u64>,
    /// How many runs there were when an old replica last left the record with no `last` and no
    /// `since`, if one has.
    pub(super) blanked_after: Option<usize>,
    pub(super) first_start: Option<Timestamp>,
    /// No tick up to here need run: the job had not started, or it was excused.
    pub(super) owed_after: Option<Timestamp>,
    /// The run that was handed over, while it must be the schedule's next.
    pub(super) handed_over: Option<usize>,
    pub(super) requests: BTreeMap<String, requests::Request>,
    /// Each per-tick checkpoint that was saved, with its run.
    pub(super) checkpoints: Vec<(usize, Vec<u8>)>,
}

impl Account {
    pub(super) fn index_of(&self, lease: LeaseId) -> Option<usize> {
        self.runs.iter().rposition(|run| run.lease == lease)
    }

    /// The claims that were not taken back.
    pub(super) fn standing(&self) -> impl DoubleEndedIterator<Item = &Run> {
        self.runs.iter().filter(|run| !run.is_taken_back)
    }

    /// Whether a `forget` has re-armed the run's tick since its claim.
    pub(super) fn is_forgotten(&self, run: &Run) -> bool {
        self.forgotten.iter().filter(|tick| **tick == run.tick).count() > run.forgets
    }

    pub(super) fn excuse(&mut self, until: Timestamp) {
        self.owed_after = self.owed_after.max(Some(until));
    }
}

impl World {
    /// An actor was handed `tick`.
    pub(crate) fn believe_tick(self: &Arc<Self>, tick: &Tick) -> Belief {
        let belief = self.believe(tick);
        self.trace(format_args!("granted: {tick:?}"));
        self.count(match tick.cause() {
            Cause::CatchUp => "ticks caught up",
            Cause::Trigger => "ticks triggered",
            Cause::Force => "ticks forced",
            _ => "ticks on schedule",
        });
        if tick.attempt() > 1 {
            self.count("repeated attempts");
        }
        self.check(
            !self.has_clock || tick.at() <= self.clock.wall(),
            format_args!("granted early: {tick:?}"),
        );
        self.note_grant(tick.id());
        let account = &mut self.oracle.0.lock().job;
        let index = account.index_of(tick.id()).unwrap();
        account.runs[index].told = Some((tick.attempt(), tick.cause()));
        grants::judge_tick(self, account, index, tick);
        belief
    }

    /// An actor of either release was handed the claim of this lease.
    pub(crate) fn note_grant(&self, lease: LeaseId) {
        let account = &mut self.oracle.0.lock().job;
        let index = account.index_of(lease).unwrap();
        account.runs[index].is_granted = true;
        grants::judge_grant(self, account, index);
    }

    pub(crate) fn note_work(&self, lease: LeaseId, outcome: Outcome) {
        self.trace(format_args!("the work of {lease} ends: {outcome:?}"));
        let account = &mut self.oracle.0.lock().job;
        let index = account.index_of(lease).unwrap();
        account.runs[index].work = Some(outcome);
    }

    pub(crate) fn has_run(&self, tick: Timestamp) -> bool {
        self.oracle.0.lock().job.runs.iter().any(|run| run.is_granted && run.tick == tick)
    }
}

/// Judges one write to the job's record, and enters it in the account.
pub(super) fn judge_write(
    world: &World,
    account: &mut Account,
    intent: &Intent,
    [before, after]: [&Entry; 2],
    [old, new]: [&Stored; 2],
) {
    if new.schedule.is_some() {
        account.first_start.get_or_insert(world.latest_time());
    }
    let is_changed = (old.cadence(), old.catch_up()) != (new.cadence(), new.catch_up());
    if is_changed || matches!(intent, Intent::ResumeSkipping) {
        account.excuse(world.latest_time());
    }
    if let (Intent::Forget(command), None) = (intent, &new.last) {
        note_forget(world, account, *command, old);
    }
    // An old replica's forget or refund has left no sign of what such replicas ran.
    if old.schedule.is_some() && old.last.is_none() && old.since.is_none() {
        account.excuse(world.latest_time());
        account.blanked_after = Some(account.runs.len());
    }
    history::judge_gaps(world, account, old, new);
    requests::judge_write(world, account, intent, old, new);
    match [before, after].map(|entry| entry.holder.as_ref().map(|holder| holder.id)) {
        [None, Some(lease)] => note_claim(world, account, intent, lease, new),
        [Some(lease), None] => note_release(world, account, lease, new),
        _ => note_refund(account, intent, old, new),
    }
}

fn note_forget(world: &World, account: &mut Account, command: u64, old: &Stored) {
    if let Some(last) = &old.last {
        let is_first = !account.forgets.contains(&command);
        world.check(is_first, format_args!("one forget cleared two claims"));
        account.forgets.push(command);
        account.forgotten.push(last.tick);
    }
    let cadences = if world.setup.has_changes { &Cadence::ALL[..] } else { &[Cadence::USUAL] };
    for now in [world.earliest_time(), world.latest_time()] {
        account.forgotten.extend(cadences.iter().map(|cadence| cadence.at_or_before(now)));
    }
    account.handed_over = None;
}

fn note_claim(world: &World, account: &mut Account, intent: &Intent, lease: LeaseId, new: &Stored) {
    let id = lease.to_string();
    let claim = new.open.iter().chain(&new.last).find(|claim| claim.lease == id).unwrap();
    let run = Run {
        lease,
        tick: claim.tick,
        reason: match &claim.request {
            Some(request) => Reason::Request(request.clone()),
            None if claim.trigger == "force" => Reason::Force,
            None => Reason::Schedule,
        },
        is_extra: claim.extra,
        is_old: claim.owner.starts_with("old"),
        owner: claim.owner.clone(),
        started: claim.started,
        checkpoint_per_tick: new.options.checkpoint_per_tick,
        forgets: account.forgotten.iter().filter(|tick| **tick == claim.tick).count(),
        is_granted: false,
        told: None,
        is_taken_back: false,
        work: None,
        outcome: None,
    };
    let is_by_force = matches!(intent, Intent::ForceTick);
    let is_excepted = is_by_force || matches!(run.reason, Reason::Request(_));
    world.check(new.paused.is_none() || is_excepted, format_args!("ran while paused: {run:?}"));
    order::judge_claim(world, account, &run, is_by_force, new);
    account.runs.push(run);
}

fn note_release(world: &World, account: &mut Account, lease: LeaseId, new: &Stored) {
    let Some(index) = account.index_of(lease) else { return };
    let run = &mut account.runs[index];
    run.outcome = if run.is_old { run.work } else { history::judge_outcome(world, run, new) };
    if run.outcome == Some(Outcome::HandedOver) {
        world.count("hand-overs");
        // After an old replica's forget, nothing shows whether such a replica ran a later tick.
        let was_blanked = Some(index) < account.blanked_after;
        if run.reason == Reason::Schedule
            && !was_blanked
            && !account.is_forgotten(&account.runs[index])
        {
            account.handed_over = Some(index);
        }
    }
}

fn note_refund(account: &mut Account, intent: &Intent, old: &Stored, new: &Stored) {
    let mut added = new.history.numbered().filter(|(number, _)| *number >= old.history.count());
    // A history of one entry may have dropped a run for the gap that follows it.
    let has_new_run =
        new.history.count() > old.history.count() + 1 || added.any(|(_, it)| it.gap.is_none());
    let lease = match (intent, &old.open, &old.last) {
        (Intent::OldRefund(id), _, Some(last)) if last.lease == id.to_string() => *id,
        (_, Some(open), _) if new.open.is_none() && !has_new_run => open.lease.parse().unwrap(),
        _ => return,
    };
    let index = account.index_of(lease).unwrap();
    account.runs[index].is_taken_back = true;
}
