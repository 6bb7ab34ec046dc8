//! Runs work under a lease: cancels it on loss or after a stop's grace, and frees the lease
//! only once the work has ended.

use std::{
    fmt::Display,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering},
};

use futures_util::future::BoxFuture;
use ticklease_core::{Error, Result};
use tokio::task::JoinHandle;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::{AbortOnDropHandle, TaskTracker},
};
use tracing::Instrument;

use crate::{
    Lease,
    lease::{Notice, Shared},
    workers::StopTimeouts,
};

/// How supervised work came to an end.
pub(crate) enum Ending<T> {
    Finished(T),
    /// It was cancelled, by a stop or the lease's loss, and has ended.
    Cancelled,
    /// It was cancelled and has not ended. Its lease is left to expire.
    Stuck,
}

/// Runs `work` with a handle to `lease`. Cancelling drops the work's future, and the work has
/// ended once every clone of that handle is gone too, such as one moved to a thread.
pub(crate) async fn supervise<F: Future>(
    lease: &Lease,
    stop_timeouts: StopTimeouts,
    stop: &CancellationToken,
    work: impl FnOnce(Lease) -> F,
) -> Ending<F::Output> {
    let (env, handles) = (lease.shared().store.env.moving(), TaskTracker::new());
    handles.close();
    let out_of_grace = async {
        stop.cancelled().await;
        lease.tell_work(Notice::Stopping);
        env.sleep(stop_timeouts.to_finish).await;
    };
    let mut cancel = CancelOnDrop(Some(lease));
    tokio::select! {
        biased;
        () = lease.wait_lost() => {}
        output = work(lease.lend(handles.token())) => {
            cancel.0 = None;
            return Ending::Finished(output);
        }
        () = out_of_grace => {}
    }
    drop(cancel);
    if env.before(env.after(stop_timeouts.to_end), handles.wait()).await.is_some() {
        return Ending::Cancelled;
    }
    tracing::error!(
        key = lease.key(),
        "the work was cancelled and has not ended; its lease is left to expire"
    );
    lease.let_expire();
    if lease.shared().closing.is_cancelled() {
        lease.shared().workers.stuck.store(true, Ordering::Release);
    }
    Ending::Stuck
}

/// Tells work on other threads to end, also if the caller drops the supervising future.
struct CancelOnDrop<'a>(Option<&'a Lease>);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.0.inspect(|lease| lease.tell_work(Notice::Cancelled));
    }
}

/// Runs a loop's work as a task, so that work that blocks its thread or panics does not take
/// the loop with it. The output is the failure's text.
pub(crate) fn as_task<E: Display, F, W: FnOnce() -> F>(
    lease: Lease,
    work: W,
) -> BoxFuture<'static, Result<(), String>>
where
    F: Future<Output = Result<(), E>> + Send + 'static,
{
    let Ok(work) = catch_unwind(AssertUnwindSafe(work)) else {
        return Box::pin(std::future::ready(Err("the work panicked".into())));
    };
    let runtime = lease.shared().background.runtime.clone();
    let task = async move {
        let result = work.await.map_err(|error| format!("{error:#}"));
        drop(lease);
        result
    };
    let task = AbortOnDropHandle::new(runtime.spawn(task.in_current_span()));
    Box::pin(async { task.await.unwrap_or_else(|error| Err(error.to_string())) })
}

/// A loop that runs in the background. Dropping it stops the loop, without waiting.
#[derive(Debug)]
#[must_use = "the loop stops when this is dropped"]
pub struct Running {
    stop: DropGuard,
    task: JoinHandle<Result<()>>,
}

impl Running {
    pub(crate) fn spawn<F>(shared: &Arc<Shared>, run: impl FnOnce(CancellationToken) -> F) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let stop = shared.closing.child_token();
        Self::new(shared, stop.clone(), run(stop))
    }

    /// Spawns `run`, which ends once `stop` is cancelled.
    pub(crate) fn new(
        shared: &Shared,
        stop: CancellationToken,
        run: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Self {
        Self {
            task: shared.background.runtime.spawn(shared.store.env.track(run)),
            stop: stop.drop_guard(),
        }
    }

    /// Starts nothing new, gives running work its grace, cancels it, and releases its lease
    /// once it has ended. The lease is renewed meanwhile.
    ///
    /// # Errors
    ///
    /// `timeout` if the work has not ended another grace (at least 1 s) after it was cancelled.
    /// Its lease is then left to expire.
    pub async fn stop(self) -> Result<()> {
        self.stop.token().cancel();
        self.wait().await
    }

    /// Waits until the client is closed and the loop has stopped.
    pub async fn wait(self) -> Result<()> {
        self.stop_on(std::future::pending()).await
    }

    /// Like [`wait`](Self::wait), but also stops the loop once `signal` is ready.
    #[doc(hidden)]
    pub async fn stop_on(mut self, signal: impl Future<Output = ()>) -> Result<()> {
        let stop = async {
            signal.await;
            self.stop.token().cancel();
            std::future::pending().await
        };
        let ended = tokio::select! {
            biased;
            ended = &mut self.task => ended,
            never = stop => never,
        };
        ended.unwrap_or_else(|error| Err(Error::internal(format!("the loop ended: {error}"))))
    }
}
