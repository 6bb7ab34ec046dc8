//! Tests that cross crates, in one binary, so that the drivers are linked once.
//!
//! They start their own servers. A test that needs one has its name in its path, which is how
//! `make test` leaves out what it could not install.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "tests fail by panicking"
)]
#![allow(
    clippy::disallowed_methods,
    unreachable_pub,
    reason = "tests read real clocks, and export nothing"
)]
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "the long runs report their counts")]

#[macro_use]
mod support;

mod backends;
mod bindings;
mod capabilities;
mod cli;
mod compat;
mod conformance;
mod doctor;
mod faults;
mod formats;
mod harm;
mod history;
mod jobs;
mod layers;
mod lazy;
mod leases;
mod metrics;
mod properties;
mod rules;
mod scheduler;
mod semaphores;
mod text;
mod workloads;
