use std::{fmt, time::Duration};

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream};
use ticklease_core::{Backend, ErrorKind, Namespace};
use tokio::time::timeout;

use crate::{
    Case, Report, Verdict, cases,
    harness::{Failure, Store},
};

const LONGEST_CASE: Duration = Duration::from_secs(180);

type Count = dyn Fn(Namespace) -> BoxFuture<'static, usize> + Send + Sync;

/// A run of every case, which can be told what the trait does not show.
#[must_use]
pub struct Suite<'a> {
    pub(crate) backend: &'a dyn Backend,
    pub(crate) url: &'a str,
    pub(crate) expects_wakeups: bool,
    pub(crate) count_stored: Option<Box<Count>>,
}

impl<'a> Suite<'a> {
    /// The suite for the store at `url`, as [`run`](crate::run) runs it.
    pub fn new(backend: &'a dyn Backend, url: &'a str) -> Self {
        Self { backend, url, expects_wakeups: false, count_stored: None }
    }

    /// Fails a backend that never starts to listen. Otherwise it is taken for one that polls.
    pub fn expect_wakeups(mut self) -> Self {
        self.expects_wakeups = true;
        self
    }

    /// Gives a way to count the entries that a namespace takes up in the store, invisible ones
    /// too. Abandoned ones must then be gone within a minute.
    pub fn count_stored<F>(mut self, count: impl Fn(Namespace) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = usize> + Send + 'static,
    {
        self.count_stored = Some(Box::new(move |namespace| count(namespace).boxed()));
        self
    }

    /// Runs every case, a few at a time.
    pub async fn run(&self) -> Report {
        let runs: Vec<_> =
            cases().map(|case| self.run_case(case).map(move |it| (case.name, it))).collect();
        let unchecked = [
            (!self.expects_wakeups).then_some("that the backend listens for releases"),
            self.count_stored.is_none().then_some("that abandoned entries leave the store"),
        ];
        Report {
            verdicts: stream::iter(runs).buffered(4).collect().await,
            unchecked: unchecked.into_iter().flatten().collect(),
            // A store that does not open has failed every case.
            lacks: timeout(LONGEST_CASE, self.lacks()).await.ok().flatten().unwrap_or_default(),
        }
    }

    async fn lacks(&self) -> Option<Vec<String>> {
        let store = Store::open(self).await.ok()?;
        let lacks = store.capabilities().lacks();
        store.close().await;
        Some(lacks)
    }

    pub(crate) async fn run_case(&self, case: Case) -> Verdict {
        let check = async {
            let store = Store::open(self).await?;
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
        f.debug_struct("Suite").field("schemes", &self.backend.schemes()).finish_non_exhaustive()
    }
}
