//! What is sent again after a renewal batch has failed or stalled. No I/O.
//!
//! One key that is locked or damaged fails its whole batch. Unless the store says which, the batch
//! goes again in parts, and each part that fails does so too, until that key's lease is alone.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use ticklease_core::Key;

use super::hold::Hold;

/// Leases that are sent together.
#[derive(Clone)]
pub(super) struct Group {
    /// Each with its count of renewals, by which to see that some other answer has renewed it.
    holds: Vec<(Arc<Hold>, u32)>,
    /// How often these leases have been sent in vain.
    pub(super) failures: u32,
    /// How many calls the store had answered when the group was formed.
    answers: u64,
}

impl Group {
    /// The leases that still wait for their renewal.
    pub(super) fn waiting(&self) -> impl Iterator<Item = &Arc<Hold>> {
        let waits = |(hold, renewals): &&(Arc<Hold>, u32)| {
            hold.is_held() && hold.state.lock().term.renewals == *renewals
        };
        self.holds.iter().filter(waits).map(|(hold, _)| hold)
    }
}

#[derive(Default)]
pub(super) struct Retries {
    /// By when they are due, and then in order of arrival.
    groups: BTreeMap<(Duration, u64), Group>,
    arrivals: u64,
    answers: u64,
}

impl Retries {
    const PARTS: usize = 4;
    /// While the store answers nothing, the fault is likely its own and no key's. Groups are then
    /// split only up to this number, so that an outage is not met with a call for each lease.
    const GROUPS_IN_AN_OUTAGE: usize = 8;

    /// The group for leases that are sent for the first time.
    pub(super) fn group(&self, holds: Vec<Arc<Hold>>) -> Group {
        let counted = |hold: Arc<Hold>| {
            let renewals = hold.state.lock().term.renewals;
            (hold, renewals)
        };
        Group {
            holds: holds.into_iter().map(counted).collect(),
            failures: 0,
            answers: self.answers,
        }
    }

    pub(super) fn note_answer(&mut self) {
        self.answers += 1;
    }

    /// Queues a group that was sent in vain. `due` is told how often the very same group has
    /// failed before, which for a new part is never.
    pub(super) fn add(&mut self, group: &Group, locked: &[Key], due: impl Fn(u32) -> Duration) {
        let are_few = self.groups.len() < Self::GROUPS_IN_AN_OUTAGE;
        if locked.is_empty() {
            return self.queue(group, are_few || self.answers > group.answers, due);
        }
        let locked: HashSet<&Key> = locked.iter().collect();
        let is_free =
            |(hold, _): &(Arc<Hold>, u32)| !hold.keys.iter().any(|it| locked.contains(it));
        let (free, stuck) = group.holds.iter().cloned().partition(is_free);
        self.queue(&Group { holds: free, ..*group }, false, |_| due(0));
        // Each part of these waits for a lock again, so many parts would crowd out the others.
        self.queue(&Group { holds: stuck, ..*group }, are_few, due);
    }

    fn queue(&mut self, group: &Group, may_split: bool, due: impl Fn(u32) -> Duration) {
        let size = group.holds.len().div_ceil(if may_split { Self::PARTS } else { 1 });
        let due = due(if size < group.holds.len() { 0 } else { group.failures });
        let answers = if may_split { self.answers } else { group.answers };
        for part in group.holds.chunks(size.max(1)) {
            let failures = group.failures.saturating_add(1);
            self.arrivals += 1;
            self.groups
                .insert((due, self.arrivals), Group { holds: part.to_vec(), failures, answers });
        }
    }

    pub(super) fn first_due(&self) -> Duration {
        self.groups.first_key_value().map_or(Duration::MAX, |((due, _), _)| *due)
    }

    pub(super) fn take_due(&mut self, now: Duration) -> Option<Group> {
        self.groups.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }
}

#[cfg(test)]
mod tests;
