//! The contract of [`Coordinator`](ticklease_core::Coordinator), as a suite that any backend can run.
//!
//! ```no_run
//! # async fn test(backend: impl ticklease_core::Backend) {
//! let report = ticklease_conformance::run(&backend, "mystore://localhost:4000").await;
//! assert!(report.is_complete_pass(), "{report}");
//! # }
//! ```
//!
//! A backend that [declares less](ticklease_core::Capabilities) than the whole contract skips the
//! cases that need more, and asserts [`Report::passes_what_it_declares`].
//!
//! Each case works in a namespace of its own, with a random name, and leaves entries behind:
//! use a store that you can throw away. Cases wait for conditions and never time the store, so
//! a slow machine does not fail them. A [`Suite`] also checks what the trait alone cannot show.

#[macro_use]
mod harness;
mod acquire;
mod capabilities;
mod commit;
mod contention;
mod expiry;
mod names;
mod purge;
mod read;
mod release;
mod report;
mod suite;

use ticklease_core::Backend;

pub use crate::{
    harness::Case,
    report::{Report, Verdict},
    suite::{Suite, cases},
};

/// Runs every case against the store at `url`, a few at a time. Two coordinators opened on that
/// URL and one namespace must see the same entries.
pub async fn run(backend: &dyn Backend, url: &str) -> Report {
    Suite::new(backend, url).run().await
}
