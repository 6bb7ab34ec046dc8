use std::{fmt, time::Duration};

use futures_util::{FutureExt, StreamExt, stream};
use ticklease_core::{Backend, ErrorKind, Namespace};
use tokio::time::timeout;

use crate::{
    Case, Report, Verdict, acquire, capabilities, commit, contention, expiry,
    harness::{Failure, Setup, Store},
    names, purge, read, release,
};

const LONGEST_CASE: Duration = Duration::from_secs(180);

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

/// A run of every case, which can be told what the trait does not show.
#[must_use]
pub struct Suite<'a>(Setup<'a>);

impl<'a> Suite<'a> {
    /// The suite for the store at `url`, as [`run`](crate::run) runs it.
    pub fn new(backend: &'a dyn Backend, url: &'a str) -> Self {
        Self(Setup { backend, url, expects_wakeups: false, count_stored: None })
    }

    /// Fails a backend that never starts to listen. Otherwise it is taken for one that polls.
    pub fn expect_wakeups(mut self) -> Self {
        self.0.expects_wakeups = true;
        self
    }

    /// Gives a way to count the entries that a namespace takes up in the store, invisible ones
    /// too. Abandoned ones must then be gone within a minute.
    pub fn count_stored<F>(mut self, count: impl Fn(Namespace) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = usize> + Send + 'static,
    {
        self.0.count_stored = Some(Box::new(move |namespace| count(namespace).boxed()));
        self
    }

    /// Runs every case, a few at a time.
    pub async fn run(&self) -> Report {
        let runs: Vec<_> =
            cases().map(|case| self.run_case(case).map(move |it| (case.name, it))).collect();
        let unchecked = [
            (!self.0.expects_wakeups).then_some("that the backend listens for releases"),
            self.0.count_stored.is_none().then_some("that abandoned entries leave the store"),
        ];
        Report {
            verdicts: stream::iter(runs).buffered(4).collect().await,
            unchecked: unchecked.into_iter().flatten().collect(),
            // A store that does not open has failed every case.
            lacks: timeout(LONGEST_CASE, self.lacks()).await.ok().flatten().unwrap_or_default(),
        }
    }

    async fn lacks(&self) -> Option<Vec<String>> {
        let store = Store::open(&self.0).await.ok()?;
        let lacks = store.capabilities().lacks();
        store.close().await;
        Some(lacks)
    }

    async fn run_case(&self, case: Case) -> Verdict {
        let check = async {
            let store = Store::open(&self.0).await?;
            let checked = (case.check)(&store).await;
            store.coordinator.close().await;
            checked
        };
        match timeout(LONGEST_CASE, check).await {
            Ok(Ok(())) => Verdict::Passed,
            Ok(Err(Failure::Store(error))) if error.kind() == ErrorKind::Unsupported => {
                Verdict::Unsupported(error.to_string())
            }
            Ok(Err(Failure::Store(error))) => Verdict::Failed(format!("{}: {error}", error.kind())),
            Ok(Err(Failure::NotDeclared(error))) => Verdict::Skipped(error.to_string()),
            Ok(Err(Failure::Wrong(what))) => Verdict::Failed(what),
            Err(_) => Verdict::Failed("it did not end within three minutes".into()),
        }
    }
}

/// It leaves the URL out.
impl fmt::Debug for Suite<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Suite").field("schemes", &self.0.backend.schemes()).finish_non_exhaustive()
    }
}
