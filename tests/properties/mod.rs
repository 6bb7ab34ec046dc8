//! Properties of the parsers, checked with proptest from a fixed seed.
//!
//! `FUZZ_SECONDS` gives each that long with new seeds, and `FUZZ_SEED` chooses the first seed. An
//! input that fails belongs in `tests/text.rs`, or among its property's samples.

mod inputs;
mod records;
mod schedules;
mod stored;
mod urls;

use std::time::Instant;

use proptest::{
    strategy::Strategy,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::json;

use crate::support::{print_counts, secs};

/// Checks `cases` inputs for each seed. A failure names its seed and the smallest input found.
fn check<S: Strategy>(name: &str, cases: u32, inputs: S, property: impl Fn(S::Value)) {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let time = setting("FUZZ_SECONDS").map(secs);
    let first = setting("FUZZ_SEED").or(time.map(|_| fastrand::u64(..1 << 60))).unwrap_or(0);
    let began = Instant::now();
    for (seed, seeds) in (first..).zip(1_u64..) {
        let rng_seed = RngSeed::Fixed(seed);
        let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
        let checked = TestRunner::new(config).run(&inputs, |input| {
            property(input);
            Ok(())
        });
        checked.unwrap_or_else(|failure| panic!("{name}, with FUZZ_SEED={seed}: {failure}"));
        if time.is_none_or(|time| began.elapsed() >= time) {
            let cases = seeds * u64::from(cases);
            return print_counts(json!({ "name": name, "cases": cases, "first_seed": first }));
        }
    }
}
