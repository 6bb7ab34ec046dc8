//! Many jobs on one timer.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
    ops::Bound,
    sync::Arc,
    time::Duration,
};

use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use parking_lot::Mutex;
use ticklease_core::{Error, ErrorKind, Result};
use tokio::sync::{Notify, Semaphore, oneshot};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Job, Tick,
    pace::{Pace, Step},
};
use crate::{Client, Page, Running, workers::stuck};

/// Runs the loops of any number of jobs, on one timer and under one concurrency limit.
///
/// The limit is taken before a tick is claimed, so a replica that is full leaves ticks to the
/// others. Each replica also comes to each tick after a short random delay, so that the
/// quickest does not win them all. Dropping the scheduler stops it, without waiting.
pub struct Scheduler {
    table: Arc<Table>,
    running: Running,
}

struct Table {
    client: Client,
    stop: CancellationToken,
    jobs: Mutex<Jobs>,
    /// Notified when a job is due before all the others.
    earlier: Notify,
}

#[derive(Default)]
struct Jobs {
    slots: BTreeMap<String, Slot>,
    /// The jobs that are not having their turn, by when it is due.
    waiting: BTreeMap<(Duration, String), Turn>,
}

struct Slot {
    due: Duration,
    /// Whether the bell rang for the job during its turn.
    is_rung: bool,
    stop: CancellationToken,
    /// Closes when the job's `Turn` is dropped. It carries an error if the work did not end.
    ended: oneshot::Receiver<Error>,
}

struct Turn {
    job: Job,
    pace: Pace,
    work: Box<dyn FnMut(Tick) -> BoxFuture<'static, Result<(), String>> + Send>,
    stop: CancellationToken,
    ended: oneshot::Sender<Error>,
}

impl Client {
    /// Starts a scheduler with no jobs, which runs up to `concurrency` ticks at once.
    pub fn scheduler(&self, concurrency: usize) -> Result<Scheduler> {
        if !(1..=1_000_000).contains(&concurrency) {
            return Err(Error::invalid(format!(
                "the concurrency is {concurrency}; it must be from 1 to 1000000"
            )));
        }
        self.0.check_open()?;
        let stop = self.0.closing.child_token();
        let table = Arc::new(Table {
            client: self.clone(),
            stop: stop.clone(),
            jobs: Mutex::default(),
            earlier: Notify::new(),
        });
        Ok(Scheduler {
            running: Running::new(&self.0, stop, table.clone().drive(concurrency)),
            table,
        })
    }
}

impl Scheduler {
    /// Starts the loop of `job`, as [`Job::start`] does. Fails if the scheduler has a job of
    /// that name.
    pub fn add<E: Display, F>(
        &self,
        job: Job,
        mut work: impl FnMut(Tick) -> F + Send + 'static,
    ) -> Result<()>
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
    {
        let (shared, name) = (&self.table.client.0, job.name().to_owned());
        shared.check_open()?;
        let mut jobs = self.table.jobs.lock();
        if self.table.stop.is_cancelled() {
            return Err(Error::new(ErrorKind::Closed, "the scheduler has stopped"));
        }
        if jobs.slots.contains_key(&name) {
            return Err(Error::invalid(format!(
                "the scheduler already has a job called {name:?}; remove it first"
            )));
        }
        let (stop, (ended, receiver)) = (self.table.stop.child_token(), oneshot::channel());
        let (table, rung) = (Arc::downgrade(&self.table), name.clone());
        let pace = Pace::new(&job, move || {
            table.upgrade().into_iter().for_each(|table| table.wake(&rung))
        });
        jobs.slots.insert(
            name,
            Slot { due: Duration::ZERO, is_rung: false, stop: stop.clone(), ended: receiver },
        );
        let work = Box::new(move |tick| work(tick).map_err(|error| format!("{error:#}")).boxed());
        self.table.enqueue(&mut jobs, Turn { pace, job, work, stop, ended }, Duration::ZERO);
        Ok(())
    }

    /// Stops the job called `name`, as [`Running::stop`] does, and returns whether the scheduler
    /// had it. What the store knows of the job stays; see [`Client::delete_job`].
    pub async fn remove(&self, name: &str) -> Result<bool> {
        let (slot, waiting) = {
            let mut jobs = self.table.jobs.lock();
            let Some(slot) = jobs.slots.remove(name) else { return Ok(false) };
            slot.stop.cancel();
            let waiting = jobs.waiting.remove(&(slot.due, name.into()));
            (slot, waiting)
        };
        drop(waiting);
        slot.ended.await.map_or(Ok(true), Err)
    }

    /// The names of this scheduler's jobs. [`Client::jobs`] lists the store's jobs, with their status.
    pub fn names(&self) -> Vec<String> {
        self.names_page(None, usize::MAX).items
    }

    /// Up to `limit` of the [`names`](Self::names) that sort after `after`.
    pub fn names_page(&self, after: Option<&str>, limit: usize) -> Page<String> {
        let jobs = self.table.jobs.lock();
        let mut names = jobs
            .slots
            .range::<str, _>((after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded));
        let items: Vec<String> = names.by_ref().take(limit).map(|(name, _)| name.clone()).collect();
        Page { next: names.next().and(items.last().cloned()), items }
    }

    /// Stops every job, as [`Running::stop`] does.
    pub async fn stop(self) -> Result<()> {
        self.running.stop().await
    }

    /// Waits until the client is closed and every job has stopped.
    pub async fn wait(self) -> Result<()> {
        self.running.wait().await
    }

    /// The start of [`stop`](Self::stop), for a binding that shares the scheduler.
    #[doc(hidden)]
    pub fn begin_stop(&self) {
        self.table.stop.cancel();
    }
}

impl Table {
    fn enqueue(&self, jobs: &mut Jobs, turn: Turn, wait: Duration) {
        let name = turn.job.name().to_owned();
        let Some(slot) = jobs.slots.get_mut(&name).filter(|_| !turn.stop.is_cancelled()) else {
            return;
        };
        let wait = if std::mem::take(&mut slot.is_rung) { Duration::ZERO } else { wait };
        let due = self.client.0.store.env.after(wait);
        slot.due = due;
        if jobs.waiting.first_key_value().is_none_or(|((first, _), _)| due < *first) {
            self.earlier.notify_one();
        }
        jobs.waiting.insert((due, name), turn);
    }

    /// Gives the job its next turn at once.
    fn wake(&self, name: &str) {
        let mut jobs = self.jobs.lock();
        let Some(slot) = jobs.slots.get_mut(name) else { return };
        slot.is_rung = true;
        let key = (slot.due, name.to_owned());
        if let Some(turn) = jobs.waiting.remove(&key) {
            self.enqueue(&mut jobs, turn, Duration::ZERO);
        }
    }

    async fn next_due(&self) -> Turn {
        let env = &self.client.0.store.env;
        loop {
            let due = match self.jobs.lock().waiting.first_entry() {
                Some(first) if first.key().0 <= env.now() => return first.remove(),
                first => first.map_or(Duration::MAX, |first| first.key().0),
            };
            env.before(due, self.earlier.notified()).await;
        }
    }

    async fn drive(self: Arc<Self>, concurrency: usize) -> Result<()> {
        let (places, turns) = (Arc::new(Semaphore::new(concurrency)), TaskTracker::new());
        let dispatch = async {
            while let Ok(place) = places.clone().acquire_owned().await {
                let turn = self.next_due().await;
                // Boxed, because it is large, and each layer around it would copy it.
                let turn = Box::pin(self.clone().take_turn(turn));
                turns.spawn(self.client.0.store.env.track(turn.map(|()| drop(place))));
            }
        };
        self.stop.run_until_cancelled(dispatch).await;
        turns.close();
        turns.wait().await;
        let Jobs { slots, .. } = std::mem::take(&mut *self.jobs.lock());
        if slots.into_values().any(|mut slot| slot.ended.try_recv().is_ok()) {
            Err(stuck())
        } else {
            Ok(())
        }
    }

    /// Looks at the job, runs its tick if it wins one, and puts it back.
    async fn take_turn(self: Arc<Self>, mut turn: Turn) {
        let Turn { job, pace, work, stop, .. } = &mut turn;
        let wait = match stop.run_until_cancelled(pace.step(job)).await {
            None => return,
            Some(Ok(Step::Sleep(wait))) => Some(wait),
            Some(Err(error)) => Some(pace.pause_after_error(job, &error)),
            Some(Ok(Step::Won(tick))) => {
                if let Err(error) = job.run_work_in_loop(tick, stop, work).await {
                    return drop(turn.ended.send(error));
                }
                pace.after_run(job)
            }
        };
        if pace.was_beaten() {
            // The replicas come in a random order, so this one will most likely lose the next tick
            // too. A read costs the store less than a claim that it refuses.
            job.shared().store.seen.take(&job.0.key);
        }
        let wait = wait.map_or(Duration::ZERO, |wait| wait.saturating_add(pace.random_delay(job)));
        self.enqueue(&mut self.jobs.lock(), turn, wait);
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler").field("jobs", &self.table.jobs.lock().slots.len()).finish()
    }
}
