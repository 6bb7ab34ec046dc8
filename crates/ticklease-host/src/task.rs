//! Work for the host, as something that it pulls.

use std::sync::{Arc, Mutex, Weak};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use ticklease::{Error, ErrorKind, Result, Running, Scheduler, Skip};
use tokio::sync::{RwLock, mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{Call, Client, Job, Value, lock, process::PerProcess};

/// A loop, a candidacy, a scheduler, a sweep or one `try_run`. The host takes each piece of
/// work with [`next`](Self::next), and answers it.
///
/// Dropping the last clone stops it. In a forked child it has ended.
#[derive(Clone)]
pub struct Task(Arc<PerProcess<Inner>>);

struct Inner {
    offers: tokio::sync::Mutex<mpsc::UnboundedReceiver<Weak<Offer>>>,
    end: Shared<BoxFuture<'static, Result<End>>>,
    stop: DropGuard,
    scheduler: Option<(Outbox, Arc<RwLock<Option<Scheduler>>>)>,
}

type Offer = Mutex<Option<Value>>;

#[derive(Clone)]
pub(crate) enum End {
    Done(Option<String>),
    Skip(Skip),
}

/// The task's side of the hand-over.
#[derive(Clone)]
pub(crate) struct Outbox(mpsc::UnboundedSender<Weak<Offer>>);

impl Outbox {
    /// Offers work, and waits for its answer. Dropping the future withdraws an offer that
    /// nobody has taken.
    pub(crate) fn offer<T, W: FnOnce(oneshot::Sender<Result<T, String>>) -> Value>(
        &self,
        work: W,
    ) -> impl Future<Output = Result<T, String>> + use<T, W> {
        let (done, answer) = oneshot::channel();
        let offer = Arc::new(Mutex::new(Some(work(done))));
        let is_offered = self.0.send(Arc::downgrade(&offer)).is_ok();
        let offer = is_offered.then_some(offer);
        async move {
            let _offer = offer;
            answer
                .await
                .unwrap_or_else(|_| Err("the work was dropped without being finished".into()))
        }
    }
}

/// Runs a loop until `stop`.
pub(crate) async fn until(running: Running, stop: CancellationToken) -> Result<End> {
    stop.cancelled().await;
    running.stop().await.map(|()| End::Done(None))
}

/// Runs a single call, which `stop` cancels.
pub(crate) async fn once(
    call: impl Future<Output = Result<End>>,
    stop: CancellationToken,
) -> Result<End> {
    let stopped = || Err(Error::new(ErrorKind::Cancelled, "the task was stopped"));
    stop.run_until_cancelled(call).await.unwrap_or_else(stopped)
}

impl Task {
    /// Must be called on the runtime.
    pub(crate) fn spawn<F>(
        stop: CancellationToken,
        run: impl FnOnce(Outbox, CancellationToken) -> F,
    ) -> Value
    where
        F: Future<Output = Result<End>> + Send + 'static,
    {
        Value::Task(Self(Arc::new(PerProcess::with(Inner::spawn(stop, run).0))))
    }

    /// Gives a task with no jobs, whose work is the ticks of those that are added.
    pub fn scheduler(client: &Client, concurrency: usize) -> Call {
        let (stop, client) = (client.stop_token(), client.clone().get());
        Call::new(async move {
            let scheduler = Arc::new(RwLock::new(Some(client.await?.scheduler(concurrency)?)));
            let running = scheduler.clone();
            let (mut inner, outbox) = Inner::spawn(stop, |_, stop| async move {
                stop.cancelled().await;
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
            let work = async {
                let mut offers = task.offers.lock().await;
                loop {
                    if let Some(work) =
                        offers.recv().await?.upgrade().and_then(|offer| lock(&offer).take())
                    {
                        return Some(work);
                    }
                }
            };
            tokio::select! {
                biased;
                Some(work) = work => Ok(work),
                end = task.end.clone() => end.map(|end| match end {
                    End::Done(json) => Value::Done(json),
                    End::Skip(skip) => Value::Skip(skip),
                }),
            }
        })
    }

    /// Asks the task to stop, at once. The call waits until it has, and fails with `timeout` if
    /// its work did not end.
    pub fn stop(&self) -> Call {
        let end = self.0.get().map(|task| (task.stop.token().cancel(), task.end.clone()).1);
        Call::unit(async move {
            let Some(end) = end else { return Ok(()) };
            end.await.err().filter(|error| error.kind() == ErrorKind::Timeout).map_or(Ok(()), Err)
        })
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
                    .names(after.as_deref(), limit),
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
        stop: CancellationToken,
        run: impl FnOnce(Outbox, CancellationToken) -> F,
    ) -> (Self, Outbox)
    where
        F: Future<Output = Result<End>> + Send + 'static,
    {
        let (sender, offers) = mpsc::unbounded_channel();
        let end = tokio::spawn(run(Outbox(sender.clone()), stop.clone()));
        let end = end
            .map(|end| end.unwrap_or_else(|_| Err(Error::internal("ticklease panicked"))))
            .boxed()
            .shared();
        (
            Self { offers: offers.into(), end, stop: stop.drop_guard(), scheduler: None },
            Outbox(sender),
        )
    }
}
