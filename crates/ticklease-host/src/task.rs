//! Work for the host, as something that it pulls.

use std::{pin::pin, sync::Arc};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use ticklease::{Error, ErrorKind, Result, Running, Scheduler, Skip};
use tokio::sync::RwLock;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    call::{Call, Cancel, Json},
    connection::Connection,
    fork::PerProcess,
    outbox::{self, Inbox, Next, Outbox},
    runtime::InRuntime,
};

/// A loop, a candidacy, a scheduler, a sweep or one `try_run`. The host takes each piece of
/// work with [`next`](Self::next), and answers it.
///
/// Dropping the last clone stops it. In a forked child it has ended.
#[derive(Clone)]
pub struct Task(pub(crate) Arc<PerProcess<InRuntime<Inner>>>);

pub(crate) struct Inner {
    pub(crate) kind: Kind,
    pub(crate) outbox: Outbox,
    inbox: Inbox,
    /// Kept, so that a fork and the exit still find it.
    _connection: Arc<Connection>,
    end: Shared<BoxFuture<'static, Result<End>>>,
    pub(crate) stop: DropGuard,
}

pub(crate) enum Kind {
    /// Closing the client stops it.
    Loop,
    /// A loop for many jobs. The scheduler is taken out to be stopped.
    Scheduler(Arc<RwLock<Option<Scheduler>>>),
    /// One `try_run`. Cancelling the wait for its work stops it, so that it uses up no tick.
    /// Closing the client does not, as the call gives its work the grace by itself.
    Try,
}

#[derive(Clone)]
pub(crate) enum End {
    Done(Option<Json>),
    Skipped(Skip),
}

/// Runs a loop until `stop`, or until it ends by itself.
pub(crate) async fn run_loop(running: Running, stop: CancellationToken) -> Result<End> {
    running.stop_on(stop.cancelled()).await.map(|()| End::Done(None))
}

/// Runs a single call, which `stop` cancels unless it `must_finish` by then.
pub(crate) async fn run_once(
    call: impl Future<Output = Result<End>>,
    stop: CancellationToken,
    must_finish: impl FnOnce() -> bool,
) -> Result<End> {
    let mut call = pin!(call);
    tokio::select! {
        biased;
        () = stop.cancelled() => {}
        end = &mut call => return end,
    }
    if must_finish() {
        call.await
    } else {
        Err(Error::new(ErrorKind::Cancelled, "the task was stopped"))
    }
}

/// Asks `task` to stop once `cancel` is triggered.
pub fn stop_on(task: &Task, cancel: &Cancel) -> Result<()> {
    let Some(stop) = task.0.get().map(|task| task.stop.token().clone()) else { return Ok(()) };
    let stopped = stop.clone().cancelled_owned().map(Ok);
    Call::new(stopped).begun_even_if_cancelled().spawn(Some(cancel), move |_| stop.cancel())
}

impl Task {
    /// Must be called in the runtime's context.
    pub(crate) fn spawn<F: Future<Output = Result<End>> + Send + 'static>(
        connection: Arc<Connection>,
        kind: Kind,
        run: impl FnOnce(Outbox, CancellationToken) -> F,
    ) -> Self {
        let is_try = matches!(kind, Kind::Try);
        let stop = if is_try { CancellationToken::new() } else { connection.stop_token() };
        let (outbox, inbox) = outbox::pair();
        let end = tokio::spawn(run(outbox.clone(), stop.clone()))
            .map(|end| end.unwrap_or_else(|_| Err(Error::internal("ticklease panicked"))));
        let (end, stop) = (end.boxed().shared(), stop.drop_guard());
        let inner = Inner { kind, outbox, inbox, _connection: connection, end, stop };
        Self(Arc::new(PerProcess::with(InRuntime::new(inner))))
    }

    /// Waits for the task's next work: a lease, which you end with ticklease_lease_finish, or for a
    /// sweep a probe, which you answer. Free it afterwards. Any number of threads may wait.
    ///
    /// Once the task has ended this gives TICKLEASE_DONE, or its skip or error. A task claims ticks
    /// whether or not a thread is waiting, so keep one waiting.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_task_next")]
    #[doc(alias = "ticklease_task_next_async")]
    pub fn next(&self) -> Call<Next> {
        let task = self.0.clone();
        Call::new(async move {
            let Some(task) = task.get() else { return Ok(Next::Done(None)) };
            let is_try = matches!(task.kind, Kind::Try);
            let if_cancelled = is_try.then(|| task.stop.token().drop_guard_ref());
            let next = tokio::select! {
                biased;
                Some(work) = task.inbox.take() => Ok(work),
                end = task.end.clone() => end.map(|end| match end {
                    End::Done(reports) => Next::Done(reports),
                    End::Skipped(skip) => Next::Skipped(skip),
                }),
            };
            if_cancelled.map(|guard| guard.disarm());
            next
        })
        .begun_even_if_cancelled()
    }

    /// Starts nothing new, gives running work its grace, cancels it, and waits until it is finished.
    /// TICKLEASE_TIMEOUT if it is not; its lease is then left to expire. So do not call this from the
    /// thread that has the work.
    #[doc(alias = "ticklease_task_stop")]
    pub fn stop(&self) -> Call<()> {
        // It is asked at once. Only the wait for the end needs the call to be started.
        let end = self.0.get().map(|task| (task.stop.token().cancel(), task.end.clone()).1);
        Call::new(async move {
            let Some(end) = end else { return Ok(()) };
            end.await.err().filter(|error| error.kind() == ErrorKind::Timeout).map_or(Ok(()), Err)
        })
        .begun_even_if_cancelled()
    }
}
