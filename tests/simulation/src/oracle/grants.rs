//! Never twice: how often a tick may be granted, and which checkpoint comes with it.

use ticklease::{Cause, Tick};

use super::runs::{Account, Outcome, Reason, Run};
use crate::world::World;

pub(super) fn judge_grant(world: &World, account: &Account, index: usize) {
    let run = &account.runs[index];
    let request = match &run.reason {
        Reason::Force => return,
        Reason::Schedule => None,
        Reason::Request(id) => Some(&account.requests[id]),
    };
    let is_same_tick = |other: &&Run| other.has_tick_of(run) && other.forgets == run.forgets;
    // A `forget` gives the schedule new attempts, and a request none.
    let has_same_attempts = |other: &&Run| {
        other.reason == run.reason
            && if request.is_some() { other.has_tick_of(run) } else { is_same_tick(other) }
    };
    let series = || account.runs.iter().filter(has_same_attempts).filter(|it| it.is_granted);
    let attempts = series().filter(|it| it.outcome != Some(Outcome::HandedOver)).count();
    world.check(
        attempts <= world.setup.attempts as usize,
        format_args!("a tick was granted {attempts} times: {run:?}"),
    );

    let succeeded = |other: &&Run| other.outcome == Some(Outcome::Success);
    let successes = || account.runs[..index].iter().filter(succeeded);
    world.check(
        request.is_none() || !successes().any(|it| has_same_attempts(&it)),
        format_args!("a request was served twice: {run:?}"),
    );
    if !request.is_some_and(|request| request.again) {
        let success = successes().find(is_same_tick);
        world.check(
            success.is_none(),
            format_args!("a tick that had succeeded was granted again: {run:?} after {success:?}"),
        );
    }
}

/// Judges what the work is told.
pub(super) fn judge_tick(world: &World, account: &Account, index: usize, tick: &Tick) {
    let run = &account.runs[index];
    let has_cause = match run.reason {
        Reason::Schedule => matches!(tick.cause(), Cause::Schedule | Cause::CatchUp),
        Reason::Force => tick.cause() == Cause::Force,
        Reason::Request(_) => tick.cause() == Cause::Trigger,
    };
    world.check(has_cause && tick.at() == run.tick, format_args!("{tick:?} is not {run:?}"));
    if !run.checkpoint_per_tick {
        return;
    }

    let of_its_tick =
        |(saver, _): &&(usize, _)| *saver < index && account.runs[*saver].has_tick_of(run);
    let (saved, found) = (account.checkpoints.iter().rfind(of_its_tick), tick.checkpoint());
    if found.is_some() {
        world.count("per-tick checkpoints passed on");
        let is_its_own = saved.map(|(_, bytes)| bytes) == found.as_ref();
        world.check(is_its_own, format_args!("a checkpoint reached another tick: {run:?}"));
    } else if let Some((saver, _)) = saved {
        let deletes = |it: &Run| it.has_tick_of(run) && it.outcome == Some(Outcome::Success);
        let was_deleted = account.runs[*saver..index].iter().any(deletes);
        world.check(was_deleted, format_args!("a tick lost its checkpoint: {run:?}"));
    }
}
