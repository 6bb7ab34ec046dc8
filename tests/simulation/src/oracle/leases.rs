//! One holder, growing fences, and who may lift a pause or save a checkpoint.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use ticklease::{Clock, Lease, LeaseId};
use ticklease_core::{Entry, Key};

use super::{Belief, Intent, runs, stored::Stored};
use crate::{actors::JOB, world::World};

impl World {
    /// An actor was handed `lease`.
    pub(crate) fn believe(self: &Arc<Self>, lease: &Lease) -> Belief {
        self.trace(format_args!("handed: {lease:?}"));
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

    fn check_nobody_else_believes(&self, state: &super::State, key: &str, holder: LeaseId) {
        for other in state.leases.values().filter(|other| other.keys().any(|held| held == key)) {
            let is_fine =
                other.id() == holder || state.forced.contains(&other.id()) || !other.is_held();
            self.check(is_fine, format_args!("two holders of {key}: {holder} and {other:?}"));
        }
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
        (None, Some(new)) => world.check_nobody_else_believes(&state, name, new.id),
        _ => {}
    }
    if before.version() == after.version() {
        return;
    }

    let (old, new) = (Stored::of(before), Stored::of(after));
    if let (Some(pause), None) = (&old.paused, &new.paused) {
        let is_over = pause.until.is_some_and(|until| until <= world.latest_time());
        let is_resumed = matches!(intent, Intent::Resume | Intent::ResumeSkipping);
        world.count(if is_resumed { "pauses resumed" } else { "pauses that ran out" });
        world.check(is_over || is_resumed, format_args!("the pause of {name} was undone"));
    }
    let judge_checkpoint = |text: &str| {
        world.count("checkpoints saved");
        // Actors start each checkpoint with their lease's id.
        let saved = BASE64_STANDARD.decode(text).unwrap();
        let is_holders = holder.is_some_and(|id| saved.starts_with(id.to_string().as_bytes()));
        world.check(is_holders, format_args!("a stale holder saved a checkpoint of {name}"));
        saved
    };
    if old.checkpoint != new.checkpoint {
        judge_checkpoint(new.checkpoint.as_deref().unwrap_or_default());
    }
    for added in new.tick_checkpoints.iter().filter(|it| !old.tick_checkpoints.contains(it)) {
        let (saved, saver) =
            (judge_checkpoint(&added.bytes), holder.and_then(|id| state.job.index_of(id)));
        state.job.checkpoints.extend(saver.map(|saver| (saver, saved)));
    }
    if name == JOB {
        runs::judge_write(world, &mut state.job, intent, [before, after], [&old, &new]);
    }
}
