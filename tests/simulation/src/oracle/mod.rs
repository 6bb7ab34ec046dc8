//! The guarantees. The oracle sees what each holder believes and each change in the store, and
//! shares no code with the client.

mod grants;
mod history;
mod leases;
mod ledger;
mod order;
mod requests;
mod runs;
mod semaphore;
mod stored;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::Value as Json;
use ticklease::{Lease, LeaseId, Pin};
use ticklease_core::Entry;

pub(crate) use self::{
    ledger::{Probe, RETENTION},
    runs::Outcome,
};
use crate::world::World;

/// How far apart the hosts' clocks are, on a store with no clock.
pub(crate) const SKEW: Duration = Duration::from_millis(600);

/// What a client is doing when it sends a request.
#[derive(Clone, Default)]
pub(crate) enum Intent {
    #[default]
    Other,
    Resume,
    ResumeSkipping,
    /// Each command has a number of its own.
    Forget(u64),
    Trigger {
        command: u64,
        again: bool,
    },
    CancelTriggers,
    /// An old replica takes this lease's claim back.
    OldRefund(LeaseId),
    ForceTick,
    ForceRevoke,
    /// The latest probe of each target.
    Sweep(Arc<BTreeMap<String, Probe>>),
}

#[derive(Default)]
pub(crate) struct Oracle(Mutex<State>);

#[derive(Default)]
struct State {
    /// The leases and pins that actors have in hand.
    leases: BTreeMap<u64, Lease>,
    pins: BTreeMap<u64, (String, Arc<Pin>)>,
    /// Leases that an operator ended by force, which leaves their holders only the fence.
    forced: Vec<LeaseId>,
    fences: BTreeMap<String, u64>,
    job: runs::Account,
    semaphore: semaphore::Account,
}

/// Shows a lease or a pin to the oracle until it is dropped.
pub(crate) struct Belief(Arc<World>, u64);

impl Drop for Belief {
    fn drop(&mut self) {
        let mut state = self.0.oracle.0.lock();
        let ended = (state.leases.remove(&self.1), state.pins.remove(&self.1));
        drop(state);
        if ended.0.is_some_and(|lease| lease.remaining().is_zero()) {
            self.0.count("leases lost");
        }
    }
}

fn json(entry: &Entry) -> Json {
    entry.value.as_ref().map_or(Json::Null, |value| serde_json::from_slice(&value.bytes).unwrap())
}

/// Judges what one request of the client `writer` did to the entries that were `before`.
pub(crate) fn judge_change(world: &World, writer: &str, intent: &Intent, before: &[Entry]) {
    for before in before {
        let after = world.entry(&before.key);
        match before.key.as_str().split_once(':').unwrap() {
            _ if *before == after => {}
            ("k", name) => leases::judge_change(world, intent, name, before, &after),
            ("r", _) => ledger::judge_record(world, intent, before, &after),
            ("s", _) => semaphore::note_change(world, writer, before, &after),
            ("t", _) => ledger::judge_target(world, intent, before, &after),
            _ => {}
        }
    }
}
