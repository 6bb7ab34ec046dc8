//! The operations of a task that is a scheduler.

use std::sync::Arc;

use ticklease::{Error, ErrorKind, Result, Scheduler, Tick};
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use tokio_util::sync::CancellationToken;

use crate::{
    call::{Call, Json},
    connection::{Connection, Source},
    job::Job,
    options::Limit,
    outbox::Outbox,
    task::{End, Kind, Task},
};

/// Must be called in the runtime's context.
pub(crate) fn start(connection: Arc<Connection>, scheduler: Scheduler) -> Task {
    let scheduler = Arc::new(RwLock::new(Some(scheduler)));
    Task::spawn(connection, Kind::Scheduler(scheduler.clone()), |_, stop| async move {
        stop.cancelled().await;
        // A `remove` keeps its share of the lock for as long as its job's work goes on.
        scheduler.read().await.iter().for_each(Scheduler::begin_stop);
        let Some(scheduler) = scheduler.write().await.take() else { return Ok(End::Done(None)) };
        scheduler.stop().await.map(|()| End::Done(None))
    })
}

fn stopped() -> Error {
    Error::new(ErrorKind::Closed, "the scheduler has stopped")
}

/// Offers one job's ticks under its tag. The scheduler drops it after the last of them.
struct Route {
    outbox: Outbox,
    tag: u64,
    stop: CancellationToken,
}

impl Route {
    fn offer(&self, tick: Tick) -> impl Future<Output = Result<(), String>> + use<> {
        self.outbox.offer_tick(tick, self.tag)
    }
}

impl Drop for Route {
    fn drop(&mut self) {
        // The end of the task says it for all its jobs at once.
        if self.tag != 0 && !self.stop.is_cancelled() {
            self.outbox.end_tag(self.tag);
        }
    }
}

type Borrowed = OwnedRwLockReadGuard<Option<Scheduler>, Scheduler>;

impl Task {
    fn scheduler(&self) -> Result<impl Future<Output = Result<Borrowed>> + use<>> {
        let Kind::Scheduler(scheduler) = &self.0.get().ok_or_else(stopped)?.kind else {
            return Err(Error::invalid("this task is not a scheduler"));
        };
        let shared = scheduler.clone().read_owned();
        Ok(async {
            OwnedRwLockReadGuard::try_map(shared.await, Option::as_ref).map_err(|_| stopped())
        })
    }

    /// Adds a job. Its handle may be freed afterwards.
    #[doc(alias = "ticklease_scheduler_add")]
    pub fn add_untagged(&self, job: &Job) -> Result<Call<()>> {
        self.add(job, 0)
    }

    /// Adds a job whose ticks carry `tag`, for ticklease_lease_tag. Once the job has been removed or
    /// refused, ticklease_task_next gives TICKLEASE_TAG_DONE, after the last of those ticks. It does
    /// not for the tag 0, nor once the scheduler is stopping.
    #[doc(alias = "ticklease_scheduler_add_tagged")]
    pub fn add(&self, job: &Job, tag: u64) -> Result<Call<()>> {
        let (scheduler, task) = (self.scheduler()?, self.0.get().ok_or_else(stopped)?);
        let route = Route { outbox: task.outbox.clone(), tag, stop: task.stop.token().clone() };
        Ok(job.0.call(async |job| scheduler.await?.add(job, move |tick| route.offer(tick))))
    }

    /// Stops the job called `name`, as ticklease_task_stop does.
    #[doc(alias = "ticklease_scheduler_remove -> was_there")]
    pub fn remove(&self, name: String) -> Result<Call<bool>> {
        let scheduler = self.scheduler()?;
        Ok(Call::new(async move { scheduler.await?.remove(&name).await }).begun_even_if_cancelled())
    }

    /// A page of the names of the scheduler's jobs, as ticklease_holders gives holders.
    #[doc(alias = "ticklease_scheduler_names")]
    pub fn names(&self, after: Option<String>, limit: Limit) -> Result<Call<Json>> {
        let scheduler = self.scheduler()?;
        Ok(Call::json(async move { Ok(scheduler.await?.names_page(after.as_deref(), limit)) }))
    }
}
