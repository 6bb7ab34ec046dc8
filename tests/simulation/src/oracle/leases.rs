//! One holder, growing fences, counted attempts, and what may change a job's record.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use ticklease::{Clock, Lease, LeaseId, Tick};
use ticklease_core::{Entry, Key};

use super::{Belief, Intent, Oracle, json};
use crate::world::World;

impl World {
    /// An actor was handed `lease`.
    pub(crate) fn believe(self: &Arc<Self>, lease: &Lease) -> Belief {
        self.trace(format_args!("handed over: {lease:?}"));
        self.count("leases granted");
        let (mut state, serial) = (self.oracle.0.lock(), self.serial());
        if !state.forced.contains(&lease.id()) {
            for key in lease.keys() {
                let last = state.fences.insert(key.into(), lease.fence().get()).unwrap_or(0);
                self.check(
                    last < lease.fence().get(),
                    format_args!("a fence went back from {last}: {lease:?}"),
                );
                self.check_nobody_else_believes(&state, key, lease.id());
                // Another could be granted the key then, even if none happens to ask.
                let holder = self.entry(&Key::new(&format!("k:{key}")).unwrap()).holder;
                let until =
                    holder.filter(|holder| holder.id == lease.id()).map(|holder| holder.until);
                let believed = self.clock.wall() + lease.remaining().div_f64(1.01);
                let is_safe = !lease.is_held() || until.is_some_and(|until| believed <= until);
                self.check(
                    is_safe,
                    format_args!("a deadline is past the store's expiry: {lease:?}"),
                );
            }
        }
        state.leases.insert(serial, lease.observer());
        Belief(self.clone(), serial)
    }

    /// An actor was handed `tick`, not by force.
    pub(crate) fn believe_tick(self: &Arc<Self>, tick: &Tick) -> Belief {
        let belief = self.believe(tick);
        self.count("ticks granted");
        if tick.attempt() > 1 {
            self.count("repeated attempts");
        }
        self.check(
            !self.has_clock || tick.at() <= self.clock.wall(),
            format_args!("granted early: {tick:?}"),
        );
        let mut state = self.oracle.0.lock();
        let forgets = state.forgets_before[&tick.id()];
        let grants =
            state.grants.entry((tick.key().into(), tick.at().as_second(), forgets)).or_default();
        *grants += 1;
        self.check(
            *grants <= self.attempts,
            format_args!("a tick was granted {grants} times: {tick:?}"),
        );
        belief
    }

    fn check_nobody_else_believes(&self, state: &super::State, key: &str, holder: LeaseId) {
        for other in state.leases.values().filter(|other| other.keys().any(|held| held == key)) {
            let is_fine =
                other.id() == holder || state.forced.contains(&other.id()) || !other.is_held();
            self.check(is_fine, format_args!("two holders of {key}: {holder} and {other:?}"));
        }
    }
}

impl Oracle {
    pub(crate) fn has_run(&self, job: &str, tick: i64) -> bool {
        self.0.lock().grants.keys().any(|(name, at, _)| (name.as_str(), *at) == (job, tick))
    }
}

pub(super) fn judge_change(
    world: &World,
    intent: &Intent,
    name: &str,
    before: &Entry,
    after: &Entry,
) {
    let mut state = world.oracle.0.lock();
    let holder = before.holder.as_ref().map(|holder| holder.id);
    match (holder, &after.holder) {
        (Some(ended), None) if matches!(intent, Intent::ForceRevoke) => state.forced.push(ended),
        (None, Some(new)) => {
            world.check_nobody_else_believes(&state, name, new.id);
            let forgets = state.forgets.get(name).map_or(0, Vec::len);
            state.forgets_before.entry(new.id).or_insert(forgets);
        }
        _ => {}
    }
    if before.version() == after.version() {
        return;
    }

    let (old, new) = (json(before), json(after));
    if let Intent::Forget(command) = intent {
        let forgets = state.forgets.entry(name.into()).or_default();
        world.check(
            !forgets.contains(command),
            format_args!("one forget cleared two claims of {name}"),
        );
        forgets.push(*command);
    }
    if !old["paused"].is_null() {
        let is_kept = !new["paused"].is_null() || matches!(intent, Intent::Resume);
        world.check(is_kept, format_args!("the pause of {name} was undone"));
        let is_claim = holder.is_none() && after.holder.is_some();
        world.check(
            !is_claim || matches!(intent, Intent::ForceTick),
            format_args!("{name} ran while paused"),
        );
    }
    if old["checkpoint"] != new["checkpoint"] {
        world.count("checkpoints saved");
        // Actors start each checkpoint with their lease's id.
        let saved = BASE64_STANDARD.decode(new["checkpoint"].as_str().unwrap_or_default()).unwrap();
        let is_holders = holder.is_some_and(|id| saved.starts_with(id.to_string().as_bytes()));
        world.check(is_holders, format_args!("a stale holder saved a checkpoint of {name}"));
    }
}
