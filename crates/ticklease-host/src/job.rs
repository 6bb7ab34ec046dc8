use std::sync::Arc;

use ticklease::{Attempt, Ran, Result, Tick, Timestamp};

use crate::{
    Call, Client, Lease, Options, Task, Value,
    client::Derived,
    outbox::Outbox,
    task::{End, Kind, once, until},
};

/// A job.
#[derive(Clone)]
pub struct Job(pub(crate) Arc<Derived<ticklease::Job>>);

impl Job {
    /// The job called `name`. The options are those of `JobOptions`, with `every` or `cron`.
    pub fn new(client: &Client, name: String, options: Options) -> Result<Self> {
        let options = options.job()?;
        options.check(&name)?;
        Derived::new(client, move |client| client.job(&name, options.clone())).map(Self)
    }

    fn attempt<F>(&self, attempt: impl FnOnce(ticklease::Job) -> F + Send + 'static) -> Call
    where
        F: Future<Output = Result<Attempt<Tick>>> + Send,
    {
        let (client, job) = (self.0.client.clone(), self.0.clone().get());
        Call::new(async move {
            Ok(match attempt(job.await?).await? {
                Attempt::Granted(tick) => Value::Lease(Lease::of_tick(tick, client)),
                Attempt::Skipped(skip) => Value::Skip(skip),
            })
        })
    }

    /// Gives a tick or a skip: the current tick, or the one at or before `at`.
    pub fn try_tick(&self, at: Option<Timestamp>) -> Call {
        self.attempt(async move |job| {
            if let Some(at) = at { job.try_tick_at(at).await } else { job.try_tick().await }
        })
    }

    /// Gives a tick now, or a skip if the key is held.
    pub fn force_tick(&self) -> Call {
        self.attempt(async |job| job.force_tick().await)
    }

    /// Gives the next tick that this replica wins.
    pub fn wait_tick(&self) -> Call {
        self.attempt(async |job| job.wait_tick().await.map(Attempt::Granted))
    }

    /// Gives the job's status.
    pub fn status(&self) -> Call {
        let job = self.0.clone().get();
        Call::json(async move { job.await?.status().await })
    }

    /// Gives a task that has one tick as its work, or ends with a skip.
    pub fn try_run(&self, at: Option<Timestamp>) -> Call {
        let (client, job) = (self.0.client.clone(), self.0.clone().get());
        let run = move |job: ticklease::Job, outbox: Outbox| async move {
            let work = |tick| outbox.offer_tick(tick);
            let ran = if let Some(at) = at {
                job.try_run_at(at, work).await
            } else {
                job.try_run(work).await
            };
            Ok(if let Ran::Skipped(skip) = ran? { End::Skip(skip) } else { End::Done(None) })
        };
        Call::new(async move {
            let job = job.await?;
            Ok(Task::spawn(client, Kind::Try, |outbox, stop| {
                // Once the work has been taken, its outcome must be recorded.
                once(run(job, outbox.clone()), stop, move || outbox.was_taken())
            }))
        })
    }

    /// Gives the job's loop, as a task whose work is the ticks that it wins.
    pub fn start(&self) -> Call {
        let (client, job) = (self.0.client.clone(), self.0.clone().get());
        Call::new(async move {
            let job = job.await?;
            Ok(Task::spawn(client, Kind::Loop, |outbox, stop| {
                until(job.start(move |tick| outbox.offer_tick(tick)), stop)
            }))
        })
    }
}
