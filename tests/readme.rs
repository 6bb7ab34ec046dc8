//! Compiles the Rust blocks of the README and the manual, as doctests. In these pages, every
//! other block must be fenced with its language.

#[doc = include_str!("../README.md")]
#[cfg(doctest)]
struct Readme;

#[doc = include_str!("../docs/rust.md")]
#[cfg(doctest)]
struct Rust;

#[doc = include_str!("../docs/jobs.md")]
#[cfg(doctest)]
struct Jobs;

#[doc = include_str!("../docs/schedules.md")]
#[cfg(doctest)]
struct Schedules;

#[doc = include_str!("../docs/missed-ticks.md")]
#[cfg(doctest)]
struct MissedTicks;

#[doc = include_str!("../docs/testing.md")]
#[cfg(doctest)]
struct Testing;

#[doc = include_str!("../docs/leases.md")]
#[cfg(doctest)]
struct Leases;

#[doc = include_str!("../docs/semaphores.md")]
#[cfg(doctest)]
struct Semaphores;

#[doc = include_str!("../docs/election.md")]
#[cfg(doctest)]
struct Election;

#[doc = include_str!("../docs/sweeper.md")]
#[cfg(doctest)]
struct Sweeper;

#[doc = include_str!("../docs/backends/memory.md")]
#[cfg(doctest)]
struct Memory;

#[doc = include_str!("../docs/connecting.md")]
#[cfg(doctest)]
struct Connecting;
