//! Properties of the parsers, on seeded random input. `FUZZ_SECONDS` gives each that long with
//! new seeds, or those from `FUZZ_SEED` on. An input that fails belongs in `tests/text.rs`, or among its property's samples.

mod mutate;
mod schedules;
mod stored;
mod urls;

use std::time::Instant;

use fastrand::Rng;

use crate::support::secs;

/// The random numbers of each case: `count` fixed ones, or new ones until the time is up.
fn cases(name: &'static str, count: u64) -> impl Iterator<Item = Rng> {
    let time = std::env::var("FUZZ_SECONDS").ok().map(|text| secs(text.parse().unwrap()));
    let given = std::env::var("FUZZ_SEED").ok().map(|text| text.parse().unwrap());
    let (began, first) =
        (Instant::now(), given.or(time.map(|_| fastrand::u64(..1 << 60))).unwrap_or(0));
    println!("{name}: the seeds start at {first}");
    let goes_on = move |case: &u64| {
        let goes_on = time.map_or(*case < count, |time| began.elapsed() < time);
        if !goes_on {
            println!("{name}: {case} cases");
        }
        goes_on
    };
    (0..).take_while(goes_on).map(move |case| Rng::with_seed(first + case))
}
