//! What makes a short lease cost two writes and not four: a release needs no read, and its etcd
//! lease serves the next acquire.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use ticklease_core::{Clock, Key, LeaseId, SystemClock};

const SPARES: usize = 64;
const NOTES: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct EtcdLease {
    pub(crate) id: i64,
    ttl: i64,
    /// On the monotonic clock.
    started: Duration,
}

impl EtcdLease {
    pub(crate) fn started(id: i64, ttl: i64) -> Self {
        Self { id, ttl, started: SystemClock::new().monotonic() }
    }

    /// Whether most of its TTL is left, so that it will not expire on its way to a new use.
    fn is_fresh(&self) -> bool {
        SystemClock::new().monotonic().saturating_sub(self.started).as_secs_f64()
            < self.ttl as f64 / 3.0
    }
}

/// A grant, as its transaction left it.
pub(crate) struct Granted {
    pub(crate) id: LeaseId,
    pub(crate) keys: Arc<[Key]>,
    pub(crate) revision: i64,
    pub(crate) lease: EtcdLease,
}

#[derive(Default)]
pub(crate) struct Reuse {
    spares: Mutex<Vec<EtcdLease>>,
    /// The latest grants, oldest first.
    notes: Mutex<VecDeque<Granted>>,
}

impl Reuse {
    /// Keeps an etcd lease that has no key, and to which no request can still add one. False if
    /// it is not wanted. One that is kept and not used expires.
    pub(crate) fn offer_spare(&self, lease: EtcdLease) -> bool {
        let mut spares = self.spares.lock();
        spares.retain(EtcdLease::is_fresh);
        let is_wanted = lease.is_fresh() && spares.len() < SPARES;
        spares.extend(is_wanted.then_some(lease));
        is_wanted
    }

    pub(crate) fn take_spare(&self, ttl: i64) -> Option<i64> {
        let mut spares = self.spares.lock();
        let position = spares.iter().rposition(|spare| spare.ttl == ttl && spare.is_fresh())?;
        Some(spares.remove(position).id)
    }

    pub(crate) fn drain(&self) -> Vec<i64> {
        self.spares.lock().drain(..).map(|spare| spare.id).collect()
    }

    pub(crate) fn note(&self, granted: Granted) {
        let mut notes = self.notes.lock();
        if notes.len() == NOTES {
            notes.pop_front();
        }
        notes.push_back(granted);
    }

    pub(crate) fn has_noted(&self, id: LeaseId) -> bool {
        self.notes.lock().iter().any(|granted| granted.id == id)
    }

    pub(crate) fn take_note(&self, id: LeaseId) -> Option<Granted> {
        let mut notes = self.notes.lock();
        let position = notes.iter().rposition(|granted| granted.id == id)?;
        notes.remove(position)
    }
}
