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
    Call, Cancel, Client, Job, Value,
    outbox::{self, Inbox, Outbox},
    process::PerProcess,
};

/// A loop, a candidacy, a scheduler, a sweep or one `try_run`. The host takes each piece of
/// work with [`next`](Self::next), and answers it.
///
/// Dropping the last clone stops it. In a forked child it has ended.
#[derive(Clone)]
pub struct Task(Arc<PerProcess<Inner>>);

struct Inner {
    kind: Kind,
    inbox: Inbox,
    /// Kept, so that a fork and the exit still find it.
    _client: Client,
    end: Shared<BoxFuture<'static, Result<End>>>,
    stop: DropGuard,
    scheduler: Option<(Outbox, Arc<RwLock<Option<Scheduler>>>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Closing the client stops it.
    Loop,
    /// One `try_run`. Cancelling the wait for its work stops it, so that it uses up no tick.
    /// Closing the client does not, as the call gives its work the grace by itself.
    Try,
}

#[derive(Clone)]
pub(crate) enum End {
    Done(Option<String>),
    Skip(Skip),
}

/// Runs a loop until `stop`, or until it ends by itself.
pub(crate) async fn until(running: Running, stop: CancellationToken) -> Result<End> {
    running.stop_on(stop.cancelled()).await.map(|()| End::Done(None))
}

/// Runs a single call, which `stop` cancels unless it `must_finish` by then.
pub(crate) async fn once(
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

impl Task {
    /// Must be called in the runtime's context.
    pub(crate) fn spawn<F>(
        client: Client,
        kind: Kind,
        run: impl FnOnce(Outbox, CancellationToken) -> F,
    ) -> Value
    where
        F: Future<Output = Result<End>> + Send + 'static,
    {
        Value::Task(Self(Arc::new(PerProcess::with(Inner::spawn(client, kind, run).0))))
    }

    /// Gives a task with no jobs, whose work is the ticks of those that are added.
    pub fn scheduler(client: &Client, concurrency: usize) -> Call {
        let client = client.clone();
        Call::new(async move {
            let scheduler = client.clone().get().await?.scheduler(concurrency)?;
            let scheduler = Arc::new(RwLock::new(Some(scheduler)));
            let running = scheduler.clone();
            let (mut inner, outbox) = Inner::spawn(client, Kind::Loop, |_, stop| async move {
                stop.cancelled().await;
                // A `remove` keeps its share of the lock for as long as its job's work goes on.
                running.read().await.iter().for_each(Scheduler::begin_stop);
                let Some(scheduler) = running.write().await.take() else {
                    return Ok(End::Done(None));
                };
                scheduler.stop().await.map(|()| End::Done(None))
            });
            inner.scheduler = Some((outbox, scheduler));
            Ok(Value::Task(Self(Arc::new(PerProcess::with(inner)))))
        })
    }

    /// Gives the next lease to work under, or the next probe. Once the task has ended, it gives
    /// how: done, a skip or an error.
    pub fn next(&self) -> Call {
        let task = self.0.clone();
        Call::new(async move {
            let Some(task) = task.get() else { return Ok(Value::Done(None)) };
            let if_cancelled = (task.kind == Kind::Try).then(|| task.stop.token().drop_guard_ref());
            let next = tokio::select! {
                biased;
                Some(work) = task.inbox.take() => Ok(work),
                end = task.end.clone() => end.map(|end| match end {
                    End::Done(json) => Value::Done(json),
                    End::Skip(skip) => Value::Skip(skip),
                }),
            };
            if_cancelled.map(|guard| guard.disarm());
            next
        })
        .standing()
    }

    /// Asks the task to stop, at once. The call waits until it has, and fails with `timeout` if
    /// its work did not end.
    pub fn stop(&self) -> Call {
        let end = self.0.get().map(|task| (task.stop.token().cancel(), task.end.clone()).1);
        Call::unit(async move {
            let Some(end) = end else { return Ok(()) };
            end.await.err().filter(|error| error.kind() == ErrorKind::Timeout).map_or(Ok(()), Err)
        })
        .insistent()
    }

    /// Asks the task to stop once `cancel` is triggered.
    pub fn stop_on(&self, cancel: &Cancel) -> Result<()> {
        let Some(stop) = self.0.get().map(|task| task.stop.token().clone()) else { return Ok(()) };
        let stopped = stop.clone().cancelled_owned().map(Ok);
        Call::unit(stopped).standing().spawn(Some(cancel), move |_| stop.cancel())
    }

    fn with_scheduler<F>(
        &self,
        call: impl FnOnce(Outbox, Arc<RwLock<Option<Scheduler>>>) -> F,
    ) -> Result<Call>
    where
        F: Future<Output = Result<Value>> + Send + 'static,
    {
        let scheduler = self.0.get().ok_or_else(stopped)?.scheduler.clone();
        let (outbox, scheduler) =
            scheduler.ok_or_else(|| Error::invalid("this task is not a scheduler"))?;
        Ok(Call::new(call(outbox, scheduler)))
    }

    /// Adds a job to a scheduler.
    pub fn add(&self, job: &Job) -> Result<Call> {
        let job = job.0.clone().get();
        self.with_scheduler(async |outbox, scheduler| {
            let job = job.await?;
            scheduler
                .read()
                .await
                .as_ref()
                .ok_or_else(stopped)?
                .add(job, move |tick| outbox.offer_tick(tick))
                .map(|()| Value::Unit)
        })
    }

    /// Stops one of a scheduler's jobs, and gives whether it had that job.
    pub fn remove(&self, name: String) -> Result<Call> {
        self.with_scheduler(async move |_, scheduler| {
            scheduler
                .read()
                .await
                .as_ref()
                .ok_or_else(stopped)?
                .remove(&name)
                .await
                .map(Value::Flag)
        })
        .map(Call::insistent)
    }

    /// Gives a page of the names of a scheduler's jobs: `items`, and `next`.
    pub fn names(&self, after: Option<String>, limit: usize) -> Result<Call> {
        self.with_scheduler(async move |_, scheduler| {
            Value::json(
                &scheduler
                    .read()
                    .await
                    .as_ref()
                    .ok_or_else(stopped)?
                    .names_page(after.as_deref(), limit),
            )
            .map(Value::Json)
        })
    }
}

fn stopped() -> Error {
    Error::new(ErrorKind::Closed, "the scheduler has stopped")
}

impl Inner {
    fn spawn<F>(
        client: Client,
        kind: Kind,
        run: impl FnOnce(Outbox, CancellationToken) -> F,
    ) -> (Self, Outbox)
    where
        F: Future<Output = Result<End>> + Send + 'static,
    {
        let stop = if kind == Kind::Loop { client.stop_token() } else { CancellationToken::new() };
        let (outbox, inbox) = outbox::pair();
        let end = tokio::spawn(run(outbox.clone(), stop.clone()));
        let end = end
            .map(|end| end.unwrap_or_else(|_| Err(Error::internal("ticklease panicked"))))
            .boxed()
            .shared();
        (
            Self { kind, inbox, _client: client, end, stop: stop.drop_guard(), scheduler: None },
            outbox,
        )
    }
}
