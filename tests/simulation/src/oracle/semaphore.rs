//! The semaphore: never too many, first come first served, and nobody kept waiting for nothing.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use ticklease::{Fence, Lease, LeaseId, Tick};
use ticklease_core::{Entry, Key};

use super::json;
use crate::{actors::SEMAPHORE, run::STORM, world::World};

/// After the storm: for the last late request to land, and its lease to expire.
const SETTLING: Duration = Duration::from_secs(11);
/// The longest poll of a waiter near the front, and a few steps.
const NOTICE: Duration = Duration::from_millis(2600);

/// How many permits are taken, and of how many.
type Share = (u32, u32);

#[derive(Default)]
pub(super) struct Account {
    /// The tickets that have joined and were live when last seen, in order of arrival.
    arrivals: Vec<Arrival>,
    /// The permits and the limited ticks that actors have in hand.
    believed: BTreeMap<u64, (Lease, Share)>,
    /// The greatest fence that was handed out with each share.
    fences: BTreeMap<Share, u64>,
}

#[derive(Debug)]
struct Arrival {
    id: LeaseId,
    key: Key,
    /// The store's own. A request that lands again after the release has the same id, and a new one.
    fence: Fence,
    share: Share,
    /// False once it was handed over, or if it is a job's, which no actor sees.
    is_awaited: bool,
    /// Since when it has had room, in a store with no faults.
    has_room_since: Option<Duration>,
}

/// Shows a permit to the oracle until it is dropped.
pub(crate) struct Belief(Arc<World>, u64);

impl Drop for Belief {
    fn drop(&mut self) {
        let ended = self.0.oracle.0.lock().semaphore.believed.remove(&self.1);
        drop(ended);
    }
}

fn fit(shares: impl IntoIterator<Item = Share>) -> bool {
    let add = |(taken, least): Share, (take, permits): Share| (taken + take, least.min(permits));
    let (taken, permits) = shares.into_iter().fold((0, u32::MAX), add);
    taken <= permits
}

/// The share in a ticket's name or key.
fn share_in(ticket: &str) -> Share {
    let mut numbers = ticket.rsplit('-').map(|number| number.parse().unwrap());
    let permits = numbers.next().unwrap();
    (numbers.next().unwrap(), permits)
}

/// Notes an arrival, which is a write to the semaphore's own key.
pub(super) fn note_change(world: &World, writer: &str, before: &Entry, after: &Entry) {
    if before.version() == after.version() {
        return;
    }
    let counter = json(after);
    let number = format!("{:016}-", counter["next"].as_u64().unwrap() - 1);
    let direct = counter["direct"].as_str().filter(|direct| direct.starts_with(&number));
    let (entry, share) = match direct {
        Some(direct) => (after.clone(), share_in(direct)),
        None => {
            let prefix = format!("{}{number}", after.key.as_str());
            let mut tickets = world.entries();
            tickets.retain(|it| it.key.as_str().starts_with(&prefix));
            tickets.retain(|it| !it.key.as_str().ends_with("/bell"));
            // Its lease may have ended, and another that failed to join may have its number.
            tickets.retain(|it| it.holder.as_ref().is_some_and(|holder| holder.owner == writer));
            let [ticket] = &tickets[..] else { return };
            (ticket.clone(), share_in(ticket.key.as_str()))
        }
    };
    let Some(holder) = entry.holder else { return };
    let (id, key, is_awaited) = (holder.id, entry.key, holder.label != "jobs");
    let arrival = Arrival { id, key, fence: holder.fence, share, is_awaited, has_room_since: None };
    world.oracle.0.lock().semaphore.arrivals.push(arrival);
}

impl Account {
    fn forget_the_dead(&mut self, world: &World) {
        let fence_on = |key: &Key| world.entry(key).holder.map(|holder| holder.fence);
        self.arrivals.retain(|arrival| fence_on(&arrival.key) == Some(arrival.fence));
    }

    fn believe(&mut self, world: &Arc<World>, lease: &Lease, share: Share) -> Belief {
        let serial = world.serial();
        self.believed.insert(serial, (lease.observer(), share));
        let held: Vec<_> = self.believed.values().filter(|(lease, _)| lease.is_held()).collect();
        world.check(
            fit(held.iter().map(|(_, share)| *share)),
            format_args!("more permits are believed in than there are: {held:?}"),
        );
        Belief(world.clone(), serial)
    }
}

impl World {
    /// Whether the faults have ended, and all that they left has expired.
    pub(crate) fn is_settled(&self) -> bool {
        self.now() > STORM + SETTLING
    }

    /// An actor was handed `take` of what it counts as `permits`.
    pub(crate) fn believe_permit(
        self: &Arc<Self>,
        lease: &Lease,
        take: u32,
        permits: u32,
    ) -> Belief {
        self.trace(format_args!("handed: {lease:?}, {take} of {permits}"));
        self.count("permits granted");
        let (account, share) = (&mut self.oracle.0.lock().semaphore, (take, permits));
        account.forget_the_dead(self);
        if let Some(place) = account.arrivals.iter().position(|it| it.id == lease.id()) {
            account.arrivals[place].is_awaited = false;
            let front = &account.arrivals[..=place];
            self.check(
                !lease.is_held() || fit(front.iter().map(|arrival| arrival.share)),
                format_args!("a waiter was passed by {lease:?}: {front:?}"),
            );
        }
        if lease.is_held() {
            let fence = lease.fence().get();
            for (other, last) in account.fences.iter().filter(|(it, _)| !fit([**it, share])) {
                self.check(
                    *last < fence,
                    format_args!("a permit's fence went back from {last} of {other:?}: {lease:?}"),
                );
            }
            let greatest = account.fences.entry(share).or_default();
            *greatest = fence.max(*greatest);
        }
        account.believe(self, lease, share)
    }

    /// The work of a job with a limit of `permits` has begun.
    pub(crate) fn believe_limited(self: &Arc<Self>, tick: &Tick, permits: u32) -> Belief {
        self.trace(format_args!("handed: {tick:?}, limited to {permits}"));
        self.count("limited ticks");
        self.oracle.0.lock().semaphore.believe(self, tick, (1, permits))
    }

    /// The wait with this label has run out a moment ago, and met no fault.
    pub(crate) fn judge_ended_wait(&self, label: &str) {
        self.count("waits given up");
        let is_its = |entry: &Entry| {
            entry.key.as_str().contains(SEMAPHORE)
                && entry.holder.as_ref().is_some_and(|holder| holder.label == label)
        };
        let left = self.entries().into_iter().find(is_its);
        self.check(left.is_none(), format_args!("a wait that ended has left {left:?}"));
    }

    /// Called at each step. A ticket ahead counts only while its lease does, so this also shows
    /// that the dead block nobody past their TTL.
    pub(crate) fn judge_waiters(&self) {
        if !self.has_semaphore || !self.is_settled() {
            return;
        }
        let account = &mut self.oracle.0.lock().semaphore;
        account.forget_the_dead(self);
        let mut front = Vec::new();
        for arrival in &mut account.arrivals {
            front.push(arrival.share);
            if arrival.is_awaited && fit(front.iter().copied()) {
                let since = *arrival.has_room_since.get_or_insert(self.now());
                self.check(
                    self.now() <= since + NOTICE,
                    format_args!("a waiter has room and still waits: {arrival:?}"),
                );
            }
        }
    }
}
