//! Store calls that go on after their caller has gone.

use std::time::Duration;

use futures_util::FutureExt;
use ticklease_core::{Error, ErrorKind, Result, kit};
use tokio::runtime::Handle;
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use crate::env::Env;

pub(crate) struct Background {
    pub(crate) runtime: Handle,
    env: Env,
    tasks: TaskTracker,
}

impl Background {
    /// Past this many tasks, a clean-up that fails is not retried: its lease expires.
    const RETRYING_TASKS: usize = 10_000;

    pub(crate) fn new(runtime: Handle, env: Env) -> Self {
        let tasks = TaskTracker::new();
        tasks.close();
        Self { runtime, env, tasks }
    }

    /// Keeps [`idle`](Self::idle) waiting, for a caller that is about to start something.
    pub(crate) fn reserve(&self) -> TaskTrackerToken {
        self.tasks.token()
    }

    pub(crate) fn spawn(&self, task: impl Future<Output: Send> + Send + 'static) {
        self.tasks.spawn_on(self.env.track(task.map(drop)), &self.runtime);
    }

    /// Runs `call` in the caller's task, and in the background if the caller drops it.
    pub(crate) fn run_to_end<T: Send + 'static>(
        &self,
        call: impl Future<Output = T> + Send + 'static,
    ) -> impl Future<Output = T> {
        kit::run_to_end(self.runtime.clone(), self.tasks.track_future(call))
    }

    /// Repeats a clean-up after errors that [may be temporary](may_be_temporary), until the moment `end`.
    pub(crate) async fn retry_until<F: Future<Output = Result<()>>>(
        &self,
        end: Duration,
        clean_up: impl Fn() -> F,
    ) -> Result<()> {
        let (env, mut tries) = (&self.env, 0);
        loop {
            match clean_up().await {
                Err(error)
                    if may_be_temporary(&error)
                        && env.now() < end
                        && self.tasks.len() < Self::RETRYING_TASKS =>
                {
                    env.sleep(env.backoff(
                        tries,
                        Duration::from_millis(100),
                        Duration::from_secs(5),
                    ))
                    .await;
                    tries += 1;
                }
                result => return result,
            }
        }
    }

    /// Waits until nothing is reserved, spawned or being run to its end.
    pub(crate) async fn idle(&self) {
        self.tasks.wait().await;
    }
}

/// Whether a clean-up is worth repeating. An error that nobody foresaw, or a right that is
/// missing, can be over in seconds too, and work whose success is not recorded may run again.
pub(crate) fn may_be_temporary(error: &Error) -> bool {
    error.is_transient() || matches!(error.kind(), ErrorKind::Internal | ErrorKind::Auth)
}
