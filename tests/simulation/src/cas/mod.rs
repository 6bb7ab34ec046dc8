//! The mode `cas`: the same hosts, actors and oracle, over `kit::Cas`.
//!
//! Each get, put, delete and list crosses the faulty network by itself, so a write can land long
//! after the read that it was decided on. The store's clock is coarse, and unused keys are purged.

mod calls;
mod documents;

use std::{sync::Arc, time::Duration};

use ticklease::Registry;

pub(crate) use self::documents::Documents;
use crate::{
    network::Link,
    world::{Report, SimClock, World},
};

pub(crate) fn run(seed: u64, is_traced: bool) -> Report {
    let mut shared = World::new(seed, is_traced);
    let world = Arc::get_mut(&mut shared).unwrap();
    let resolution = Duration::from_millis(world.dice.pick(&[1, 250, 1000, 1000]));
    let documents = Arc::new(Documents::new(world.clock.clone(), resolution));
    (world.store, world.documents, world.has_clock) = (documents.clone(), Some(documents), true);
    // No release before this one has such a store, and only plain leases leave keys to purge.
    (world.setup.has_old_replicas, world.setup.has_leases) = (false, world.dice.percent(70));
    crate::run::run_in(shared)
}

/// In this mode, replaces the backend of a client whose host has this `clock`.
pub(crate) fn replace(registry: Registry, link: &Link, clock: &SimClock) -> Registry {
    match link.world.documents.clone() {
        Some(documents) => {
            registry.with(calls::Calls { link: link.clone(), documents, clock: clock.clone() })
        }
        None => registry,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_guarantees_hold_with_stalled_writes_purges_and_a_coarse_clock() {
        let counts = crate::run_seeds(super::run, 0..50).unwrap();
        for name in [
            "puts refused",
            "puts refused after a purge",
            "puts that landed after their lease's expiry",
            "documents purged",
            "keys used again after a purge",
            "keys that fail",
            "keys that stall",
            "leases lost",
            "ticks on schedule",
            "checkpoints saved",
            "permits granted",
        ] {
            assert!(counts.contains_key(name), "no {name} in {counts:?}");
        }
    }

    #[test]
    fn a_seed_replays_exactly() {
        for seed in 0..3 {
            let trace = super::run(seed, true).trace;
            assert!(trace.lines().count() > 100 && trace == super::run(seed, true).trace);
        }
    }
}
