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
mod suite;

use std::fmt;

use futures_util::future::BoxFuture;
use ticklease_core::Backend;

use crate::harness::{Check, Store};
pub use crate::suite::Suite;

/// One rule of the contract.
#[derive(Clone, Copy)]
pub struct Case {
    name: &'static str,
    check: for<'a> fn(&'a Store<'a>) -> BoxFuture<'a, Check>,
}

/// Every case of the suite.
pub fn cases() -> impl Iterator<Item = Case> {
    [
        acquire::CASES,
        release::CASES,
        expiry::CASES,
        read::CASES,
        commit::CASES,
        names::CASES,
        contention::CASES,
        purge::CASES,
        capabilities::CASES,
    ]
    .into_iter()
    .flatten()
    .copied()
}

impl Case {
    /// The sentence that the case proves.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Runs this case alone.
    pub async fn run(self, backend: &dyn Backend, url: &str) -> Verdict {
        Suite::new(backend, url).run_case(self).await
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// How a case ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The backend kept the rule.
    Passed,
    /// It did not, for this reason.
    Failed(String),
    /// It answered `unsupported` to something that it declares, with this message. That is not a
    /// pass.
    Unsupported(String),
    /// The case needs something that the backend does not declare, as this message says. That is
    /// not a pass either.
    Skipped(String),
}

/// The verdict on each case. `Display` lists those that did not pass.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// Each case's name and verdict, in the order of [`cases`].
    pub verdicts: Vec<(&'static str, Verdict)>,
    /// What the cases could not see, because the [`Suite`] was not told how.
    pub unchecked: Vec<&'static str>,
    /// The parts of the contract that the backend does not declare.
    pub lacks: Vec<String>,
}

impl Report {
    /// Whether every case passed.
    pub fn is_complete_pass(&self) -> bool {
        self.verdicts.iter().all(|(_, verdict)| *verdict == Verdict::Passed)
    }

    /// Whether every case passed, but for those that were [skipped](Verdict::Skipped). One of the
    /// cases checks that what is not declared is refused.
    pub fn passes_what_it_declares(&self) -> bool {
        self.verdicts.iter().all(|(_, it)| matches!(it, Verdict::Passed | Verdict::Skipped(_)))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let others: Vec<_> =
            self.verdicts.iter().filter(|(_, verdict)| *verdict != Verdict::Passed).collect();
        write!(
            f,
            "{} of {} cases passed",
            self.verdicts.len() - others.len(),
            self.verdicts.len()
        )?;
        others.iter().try_for_each(|(name, verdict)| write!(f, "\n  {name}: {verdict:?}"))?;
        self.lacks.iter().try_for_each(|what| write!(f, "\n  not declared: {what}"))?;
        self.unchecked.iter().try_for_each(|what| write!(f, "\n  not checked: {what}"))
    }
}

/// Runs every case against the store at `url`, a few at a time. Two coordinators opened on that
/// URL and one namespace must see the same entries.
pub async fn run(backend: &dyn Backend, url: &str) -> Report {
    Suite::new(backend, url).run().await
}
