//! What a sweep may delete, and what a pin protects.

use std::{sync::Arc, time::Duration};

use ticklease::{LeaseId, Pin, Timestamp, Verdict};
use ticklease_core::{Entry, Key};

use super::{Belief, Intent, json};
use crate::{actors::LEADER, world::World};

pub(crate) const RETENTION: Duration = Duration::from_secs(4);

/// A probe, with the store as it was when the probe began.
#[derive(Clone)]
pub(crate) struct Probe {
    pub(crate) lease: LeaseId,
    pub(crate) verdict: Verdict,
    pub(crate) entries: Vec<Entry>,
}

/// Actors use a ledger called `l`, and targets and ids of one letter.
fn target_key(target: &str) -> Key {
    Key::new(&format!("t:1:l/{target}")).unwrap()
}

fn record_key(target: &str, id: &str) -> String {
    format!("r:1:l/1:{target}/{:02x}", id.as_bytes()[0])
}

fn epoch(target: &Entry) -> Option<u64> {
    json(target)["epoch"].as_u64().or(target.version().map(|version| version.get()))
}

fn time(json: &serde_json::Value) -> Option<Timestamp> {
    json.as_str().map(|text| text.parse().unwrap())
}

impl World {
    pub(crate) fn believe_pin(self: &Arc<Self>, target: &str, id: &str, pin: Arc<Pin>) -> Belief {
        self.count("pins");
        let (key, serial) = (record_key(target, id), self.serial());
        let record = json(&self.entry(&Key::new(&key).unwrap()));
        self.check(
            !pin.is_held() || record["tombstone"] == false,
            format_args!("{key} is pinned, and is {record}"),
        );
        self.oracle.0.lock().pins.insert(serial, (key, pin));
        Belief(self.clone(), serial)
    }
}

/// The probe whose verdict is being applied, if it may still be.
fn live_probe<'a>(world: &World, intent: &'a Intent, target: &Entry) -> Option<&'a Probe> {
    let name = target.key.as_str().rsplit('/').next().unwrap();
    let Intent::Sweep(probes) = intent else { return None };
    let probe = probes.get(name)?;
    let leader = world.entry(&Key::new(&format!("k:{LEADER}")).unwrap());
    world.check(
        leader.is_held_by(probe.lease),
        format_args!("a stale sweeper applied a verdict on {name}"),
    );
    let began_in = probe.entries.iter().find(|entry| entry.key == target.key).and_then(epoch);
    world.check(began_in == epoch(target), format_args!("a verdict on {name} outlived its epoch"));
    Some(probe)
}

pub(super) fn judge_target(world: &World, intent: &Intent, before: &Entry, after: &Entry) {
    let (was, is) = (time(&json(before)["down_since"]), time(&json(after)["down_since"]));
    match (was, is) {
        (Some(was), Some(is)) => world.check(was == is, format_args!("a first failure time moved")),
        (None, Some(_)) => _ = live_probe(world, intent, before),
        (Some(was), None) if !matches!(intent, Intent::Resume) => {
            world.check(has_outlived(world, was), format_args!("a mark was dropped early"));
        }
        _ => {}
    }
}

pub(super) fn judge_record(world: &World, intent: &Intent, before: &Entry, after: &Entry) {
    let (key, old, new) = (before.key.as_str(), json(before), json(after));
    if new["tombstone"] != false {
        let state = world.oracle.0.lock();
        let is_pinned = state.pins.values().any(|(pinned, pin)| pinned == key && pin.is_held());
        world.check(!is_pinned, format_args!("the pinned record {key} was deleted or tombstoned"));
    }
    let is_tombstone = old["tombstone"] == true;
    if !new.is_null() {
        return world.check(
            !is_tombstone || new["tombstone"] == true,
            format_args!("{key} came back to life"),
        );
    }

    world.count(if is_tombstone { "tombstones swept" } else { "records swept" });
    let (target, id) =
        (world.entry(&target_key(&key[8..9])), [u8::from_str_radix(&key[10..], 16).unwrap()]);
    let Some(probe) = live_probe(world, intent, &target) else {
        return world.check(false, format_args!("{key} was deleted without a probe"));
    };
    world.check(
        probe.entries.contains(before),
        format_args!("{key} was written during the probe, and deleted"),
    );
    let down = time(&json(&target)["down_since"]);
    let outlived =
        down.is_some_and(|down| has_outlived(world, down.max(time(&old["written"]).unwrap())));
    let may_go = match &probe.verdict {
        Verdict::Alive(needed) => !needed.contains(&id[..]) && (!is_tombstone || down.is_none()),
        Verdict::Gone => true,
        Verdict::Unreachable => !is_tombstone || outlived,
        _ => outlived,
    };
    world
        .check(may_go, format_args!("the live record {key} was deleted under {:?}", probe.verdict));
}

fn has_outlived(world: &World, start: Timestamp) -> bool {
    start + RETENTION <= world.latest_time()
}
