//! One seed: a storm of faults, then a calm in which everything must work again.

use std::{
    cell::Cell,
    sync::{Arc, Once},
    time::Duration,
};

use ticklease::Clock;

use crate::{
    actors::LONGEST_TTL,
    host::Host,
    setup::Cadence,
    world::{Report, World},
};

const PERIOD: Duration = Duration::from_secs(Cadence::USUAL.period as u64);
pub(crate) const STORM: Duration = Duration::from_secs(25);
/// For the last fault to end, a late request to land, its lease to expire, and a loop to look.
const RECOVERY: Duration = Duration::from_secs(22);

thread_local!(static PANIC: Cell<Option<String>> = const { Cell::new(None) });

/// A runtime catches its tasks' panics, and so does the client those of its work.
fn note_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANIC.set(Some(panic.to_string()));
            usual(panic);
        }));
    });
}

pub(crate) fn run(seed: u64, is_traced: bool) -> Report {
    run_in(World::new(seed, is_traced))
}

pub(crate) fn run_in(world: Arc<World>) -> Report {
    note_panics();
    world.trace(format_args!("{:?}", world.setup));
    if !world.has_clock {
        world.count("stores with no clock");
    }
    let mut hosts: Vec<Host> =
        (0..2 + world.dice.below(3) as usize).map(|n| Host::new(&world, n)).collect();
    let host_fault_rate = world.dice.pick(&[1, 3, 6]);
    pass(&world, &mut hosts, STORM, host_fault_rate);

    world.calm_down();
    pass(&world, &mut hosts, RECOVERY, 0);
    let tick = Cadence::USUAL.after(world.clock.wall());
    pass(&world, &mut hosts, PERIOD * 2, 0);
    world.check(
        world.has_run(tick),
        format_args!("the faults ended, and the job missed tick {tick}"),
    );

    hosts.iter().for_each(Host::retire);
    pass(&world, &mut hosts, LONGEST_TTL + PERIOD, 0);
    for entry in world.entries() {
        world.check(entry.holder.is_none(), format_args!("held past its TTL: {entry:?}"));
    }
    if world.report.lock().violation.is_none() {
        world.judge_requests();
        world.judge_history(&hosts[0].read_history());
    }
    drop(hosts);
    let panic = PANIC.take();
    world.check(panic.is_none(), format_args!("{panic:?}"));
    world.count("seeds");
    world.end()
}

fn pass(world: &Arc<World>, hosts: &mut [Host], time: Duration, fault_rate: u64) {
    let end = world.now() + time;
    while world.now() < end && world.report.lock().violation.is_none() {
        let step = world.dice.millis(if world.is_calm() { 50..150 } else { 1..90 });
        world.advance(step);
        let first = world.dice.below(hosts.len() as u64) as usize;
        if world.dice.percent(fault_rate) {
            hosts[first].meet_fault();
        }
        (0..hosts.len()).for_each(|n| hosts[(first + n) % hosts.len()].run(step));
        world.judge_waiters();
    }
}
