//! Never missed: which tick the schedule must take next.

use std::time::Duration;

use ticklease::Timestamp;

use super::{
    runs::{Account, Outcome, Reason, Run},
    stored::Stored,
};
use crate::world::World;

/// Judges a claim that is not in the account yet.
pub(super) fn judge_claim(
    world: &World,
    account: &mut Account,
    run: &Run,
    is_by_force: bool,
    stored: &Stored,
) {
    if run.is_old {
        // Nobody knows what an old replica ran, so nothing before its claim is owed.
        account.excuse(run.tick);
        account.handed_over = None;
    }
    if run.is_old || is_by_force || matches!(run.reason, Reason::Request(_)) {
        return;
    }
    let earlier = account.standing().rfind(|it| it.has_tick_of(run) && it.forgets == run.forgets);
    let resumes = account.standing().any(|it| {
        it.has_tick_of(run) && it.reason == run.reason && it.outcome == Some(Outcome::HandedOver)
    });
    world.check(resumes || run.reason != Reason::Force, format_args!("nobody forced {run:?}"));
    judge_hand_over(world, account, run);
    if run.reason == Reason::Force {
        return;
    }
    if let Some((earlier, delay)) = earlier.zip(world.setup.retry_delay) {
        let has_failed = earlier.reason == run.reason && earlier.outcome == Some(Outcome::Failure);
        world.check(
            !has_failed || earlier.started + delay <= run.started,
            format_args!("a retry came before its delay: {run:?}"),
        );
    }
    if let Some(window) = stored.catch_up() {
        world.check(
            resumes || run.started <= run.tick + window,
            format_args!("a tick was claimed after its window: {run:?}"),
        );
        judge_turn(world, account, run, stored, window);
    }
}

/// A tick that was handed over goes on before any later one.
fn judge_hand_over(world: &World, account: &Account, run: &Run) {
    let Some(index) = account.handed_over else { return };
    let (handed, since) = (&account.runs[index], &account.runs[index + 1..]);
    let went_on = since.iter().any(|it| it.has_tick_of(handed) && !it.is_taken_back);
    world.check(
        went_on || run.tick <= handed.tick,
        format_args!("a hand-over was passed by: {run:?} came before {handed:?}"),
    );
}

/// Each tick in the window that is older than `run`'s has had its turn, and no newer one has.
fn judge_turn(world: &World, account: &Account, run: &Run, stored: &Stored, window: Duration) {
    // The window is that of the replica whose clock is furthest ahead.
    let after = account.owed_after.unwrap_or(Timestamp::MAX).max(world.latest_time() - window);
    if after >= run.tick {
        return;
    }
    for tick in stored.cadence().unwrap().ticks_after(after).take_while(|tick| *tick < run.tick) {
        let runs = || account.standing().filter(|it| it.tick == tick && !it.is_extra);
        world.check(runs().next().is_some(), format_args!("the owed tick {tick} was passed by"));
        // With a delay, the next attempt may lie beyond the window.
        let is_plain = |it: &Run| it.reason == Reason::Schedule && !it.is_old;
        let has_time = tick + window > world.latest_time() + world.setup.longest_retry_wait();
        let is_done = runs().any(|it| !is_plain(it) || it.outcome == Some(Outcome::Success))
            || runs().count() >= world.setup.attempts as usize
            || account.forgotten.contains(&tick);
        world.check(is_done || !has_time, format_args!("the retry of {tick} was passed by"));
    }
    let later = account.standing().find(|it| it.reason == Reason::Schedule && it.tick > run.tick);
    world.check(
        later.is_none() || run.forgets > 0,
        format_args!("ticks ran out of order: {run:?} after {later:?}"),
    );
}
