//! Runs the real client on simulated hosts, over the memory backend behind a faulty network.
//!
//! `simulate FIRST COUNT` runs that many seeds. `simulate SEED` replays one, and prints its trace.
//! With `cas` before the numbers, the store is `kit::Cas` over a map of documents.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::print_stdout,
    reason = "a test program, which fails by panicking"
)]

mod actors;
mod cas;
mod dice;
mod host;
mod network;
mod oracle;
mod run;
mod setup;
mod world;

use std::{
    collections::BTreeMap,
    ops::Range,
    process::ExitCode,
    sync::atomic::{AtomicU64, Ordering},
};

use parking_lot::Mutex;

/// How often each kind of thing happened.
type Counts = BTreeMap<&'static str, u64>;

/// Runs a seed, with a trace or without.
type Mode = fn(u64, bool) -> world::Report;

/// Stops at the first seed that breaks a guarantee.
fn run_seeds(mode: Mode, seeds: Range<u64>) -> Result<Counts, String> {
    let (next, result) = (AtomicU64::new(seeds.start), Mutex::new(Ok(Counts::new())));
    let work = || {
        loop {
            let seed = next.fetch_add(1, Ordering::Relaxed);
            if !seeds.contains(&seed) {
                return;
            }
            let (report, mut result) = (mode(seed, false), result.lock());
            match (report.violation, &mut *result) {
                (_, Err((first, _))) if *first < seed => return,
                (Some(violation), _) => *result = Err((seed, violation)),
                (None, Err(_)) => return,
                (None, Ok(counts)) => {
                    report.counts.iter().for_each(|(name, n)| *counts.entry(name).or_default() += n)
                }
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().unwrap().get()).for_each(|_| _ = scope.spawn(work))
    });
    let explain = |(seed, violation)| {
        format!("seed {seed}: {violation}\nreplay it with {seed} as the only number")
    };
    result.into_inner().map_err(explain)
}

fn main() -> ExitCode {
    let mut words = std::env::args().skip(1).peekable();
    let mode: Mode = if words.next_if_eq("cas").is_some() { cas::run } else { run::run };
    let numbers: Vec<u64> = words.map(|text| text.parse().expect("a number")).collect();
    let result = match numbers[..] {
        [first, count] => run_seeds(mode, first..first + count),
        [seed] => {
            let report = mode(seed, true);
            println!("{}", report.trace);
            report.violation.map_or(Ok(report.counts), Err)
        }
        _ => Err("usage: simulate [cas] FIRST COUNT | simulate [cas] SEED".into()),
    };
    match &result {
        Ok(counts) => counts.iter().for_each(|(name, count)| println!("{count:>12} {name}")),
        Err(violation) => println!("{violation}"),
    }
    ExitCode::from(u8::from(result.is_err()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_guarantees_hold_for_a_fixed_set_of_seeds_that_meets_every_fault() {
        let counts = run_seeds(run::run, 0..200).unwrap();
        for name in [
            "requests lost",
            "requests late",
            "requests repeated",
            "replies lost",
            "replies late",
            "partitions",
            "crashes",
            "pauses",
            "suspends",
            "stops",
            "cancellations",
            "keys that fail",
            "keys that stall",
            "stores with no clock",
            "schedule changes",
            "operator commands",
            "leases lost",
            "ticks on schedule",
            "ticks caught up",
            "ticks triggered",
            "ticks forced",
            "ticks granted to old replicas",
            "hand-overs",
            "per-tick checkpoints passed on",
            "requests cancelled",
            "pauses that ran out",
            "missed gaps",
            "unknown gaps",
            "histories of three blocks",
            "repeated attempts",
            "checkpoints saved",
            "records swept",
            "tombstones swept",
            "pins",
            "permits granted",
            "permits revoked",
            "waits given up",
            "limited ticks",
        ] {
            assert!(counts.contains_key(name), "no {name} in {counts:?}");
        }
    }

    #[test]
    fn a_seed_replays_exactly() {
        for seed in 0..10 {
            let trace = run::run(seed, true).trace;
            assert!(trace.lines().count() > 100 && trace == run::run(seed, true).trace);
        }
    }
}
