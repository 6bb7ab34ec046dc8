//! The contract of [`Coordinator`](ticklease_core::Coordinator), as a suite that any backend can run.
//!
//! ```no_run
//! # async fn test(backend: impl ticklease_core::Backend) {
//! let report = ticklease_conformance::run(&backend, "mystore://localhost:4000").await;
//! assert!(report.is_complete_pass(), "{report}");
//! # }
//! ```
//!
//! Each case works in a namespace of its own, with a random name, and leaves entries behind:
//! use a store that you can throw away. Cases wait for conditions and never time the store, so
//! a slow machine does not fail them.

#[macro_use]
mod harness;
mod acquire;
mod commit;
mod contention;
mod expiry;
mod names;
mod read;
mod release;

use std::{fmt, time::Duration};

use futures_util::{StreamExt, future::BoxFuture, stream};
use ticklease_core::{Backend, ErrorKind};

use crate::harness::{Check, Failure, Store};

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
        let check = async {
            let store = Store::open(backend, url).await?;
            let checked = (self.check)(&store).await;
            store.coordinator.close().await;
            checked
        };
        match tokio::time::timeout(Duration::from_secs(180), check).await {
            Ok(Ok(())) => Verdict::Passed,
            Ok(Err(Failure::Store(error))) if error.kind() == ErrorKind::Unsupported => {
                Verdict::Unsupported(error.to_string())
            }
            Ok(Err(Failure::Store(error))) => Verdict::Failed(format!("{}: {error}", error.kind())),
            Ok(Err(Failure::Wrong(what))) => Verdict::Failed(what),
            Err(_) => Verdict::Failed("it did not end within three minutes".into()),
        }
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
    /// It answered `unsupported`, with this message. That is not a pass.
    Unsupported(String),
}

/// The verdict on each case. `Display` lists those that did not pass.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// Each case's name and verdict, in the order of [`cases`].
    pub verdicts: Vec<(&'static str, Verdict)>,
}

impl Report {
    /// Whether every case passed.
    pub fn is_complete_pass(&self) -> bool {
        self.verdicts.iter().all(|(_, verdict)| *verdict == Verdict::Passed)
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
        others.iter().try_for_each(|(name, verdict)| write!(f, "\n  {name}: {verdict:?}"))
    }
}

/// Runs every case against the store at `url`, a few at a time. Two coordinators opened on that
/// URL and one namespace must see the same entries.
pub async fn run(backend: &dyn Backend, url: &str) -> Report {
    let runs: Vec<_> =
        cases().map(|case| async move { (case.name, case.run(backend, url).await) }).collect();
    Report { verdicts: stream::iter(runs).buffered(4).collect().await }
}
