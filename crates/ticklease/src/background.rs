//! Store calls that go on after their caller has gone.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use ticklease_core::{Error, ErrorKind, Result};
use tokio::runtime::Handle;
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use crate::env::Env;

pub(crate) struct Background {
    pub(crate) runtime: Handle,
    tasks: TaskTracker,
}

impl Background {
    /// Past this many tasks, a clean-up that fails is not retried: its lease expires.
    const RETRYING_TASKS: usize = 10_000;

    pub(crate) fn new(runtime: Handle) -> Self {
        let tasks = TaskTracker::new();
        tasks.close();
        Self { runtime, tasks }
    }

    /// Keeps [`idle`](Self::idle) waiting, for a caller that is about to start something.
    pub(crate) fn reserve(&self) -> TaskTrackerToken {
        self.tasks.token()
    }

    pub(crate) fn spawn(&self, task: impl Future<Output: Send> + Send + 'static) {
        self.tasks.spawn_on(task.map(drop), &self.runtime);
    }

    /// Runs `call` in the caller's task, and in the background if the caller drops it.
    pub(crate) fn shield<T: Send + 'static>(
        &self,
        call: impl Future<Output = T> + Send + 'static,
    ) -> Shield<'_, T> {
        Shield { call: Some(Box::pin(call)), background: self, _counted: self.tasks.token() }
    }

    /// Repeats a clean-up after errors that [may pass](may_pass), with backoff, until the moment `end`.
    pub(crate) async fn persist<F: Future<Output = Result<()>>>(
        &self,
        env: &Env,
        end: Duration,
        clean_up: impl Fn() -> F,
    ) -> Result<()> {
        let mut tries = 0;
        loop {
            match clean_up().await {
                Err(error)
                    if may_pass(&error)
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

    /// Waits until nothing runs in the background or under a shield.
    pub(crate) async fn idle(&self) {
        self.tasks.wait().await;
    }
}

/// Whether a clean-up is worth repeating. An error that nobody foresaw, or a right that is
/// missing, can be over in seconds too, and work whose success is not recorded may run again.
pub(crate) fn may_pass(error: &Error) -> bool {
    error.is_transient() || matches!(error.kind(), ErrorKind::Internal | ErrorKind::Auth)
}

pub(crate) struct Shield<'a, T: Send + 'static> {
    call: Option<BoxFuture<'static, T>>,
    background: &'a Background,
    _counted: TaskTrackerToken,
}

impl<T: Send + 'static> Future for Shield<'_, T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let Some(call) = &mut self.call else { return Poll::Pending };
        let output = ready!(call.poll_unpin(context));
        self.call = None;
        Poll::Ready(output)
    }
}

impl<T: Send + 'static> Drop for Shield<'_, T> {
    fn drop(&mut self) {
        if let Some(call) = self.call.take() {
            self.background.spawn(call);
        }
    }
}
