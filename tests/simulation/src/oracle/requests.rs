//! A trigger is stored once, and each of its ticks is served.

use ticklease::Timestamp;

use super::{
    Intent,
    runs::{Account, Outcome, Reason, Run},
    stored::Stored,
};
use crate::world::World;

#[derive(Debug)]
pub(super) struct Request {
    command: u64,
    pub(super) again: bool,
    ticks: Vec<Timestamp>,
    /// How many claims came before it.
    runs_before: usize,
    is_cancelled: bool,
}

pub(super) fn judge_write(
    world: &World,
    account: &mut Account,
    intent: &Intent,
    old: &Stored,
    new: &Stored,
) {
    let has = |stored: &Stored, id: &str| stored.requests.pending.iter().any(|it| it.id == id);
    for added in new.requests.pending.iter().filter(|it| !has(old, &it.id)) {
        let &Intent::Trigger { command, again } = intent else {
            return world.check(false, format_args!("the request {} came back", added.id));
        };
        world.count("requests stored");
        let is_first = account.requests.values().all(|it| it.command != command);
        world.check(is_first, format_args!("one trigger was stored twice, as {}", added.id));
        let (ticks, runs_before) = (added.ticks(), account.runs.len());
        let request = Request { command, again, ticks, runs_before, is_cancelled: false };
        account.requests.insert(added.id.clone(), request);
    }
    let gone = old.requests.pending.iter().filter(|it| !has(new, &it.id));
    for cancelled in gone.filter(|_| matches!(intent, Intent::CancelTriggers)) {
        world.count("requests cancelled");
        account.requests.get_mut(&cancelled.id).unwrap().is_cancelled = true;
    }
    let claim =
        new.open.as_ref().filter(|it| old.open.as_ref().is_none_or(|o| o.lease != it.lease));
    if let Some((id, tick)) = claim.and_then(|claim| Some((claim.request.as_ref()?, claim.tick))) {
        let request = &account.requests[id];
        let is_wanted = request.ticks.contains(&tick) && !request.is_cancelled;
        world.check(is_wanted, format_args!("{tick} was not asked for by {request:?}"));
    }
}

impl World {
    /// An actor was told that its request was stored.
    pub(crate) fn believe_request(&self, id: &str) {
        let is_stored = self.oracle.0.lock().job.requests.contains_key(id);
        self.check(is_stored, format_args!("the request {id} was never stored"));
    }

    /// Each requested tick must by now have succeeded or used its attempts.
    pub(crate) fn judge_requests(&self) {
        let account = &self.oracle.0.lock().job;
        for (id, request) in account.requests.iter().filter(|(_, it)| !it.is_cancelled) {
            let reason = Reason::Request(id.clone());
            for tick in &request.ticks {
                let own =
                    || account.standing().filter(|it| it.tick == *tick && it.reason == reason);
                let attempts = own().filter(|it| it.outcome != Some(Outcome::HandedOver)).count();
                let is_served = own().any(|it| it.outcome == Some(Outcome::Success))
                    || attempts >= self.setup.attempts as usize;
                // Unless it was asked for again, it gives way to whatever else may have run it.
                let may_have_run = |it: &Run| it.tick == *tick || (it.is_old && it.tick > *tick);
                let mut others = account.runs[request.runs_before..].iter();
                let gave_way = !request.again
                    && (others.any(|it| it.reason != reason && may_have_run(it))
                        || account.blanked_after.is_some());
                self.check(
                    is_served || gave_way,
                    format_args!("the faults ended, and {tick} was not served for {request:?}"),
                );
            }
        }
    }
}
