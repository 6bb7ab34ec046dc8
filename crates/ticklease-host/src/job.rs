use std::sync::Arc;

use ticklease::{Attempt, Ran, Result, Tick, Timestamp};
use tokio_util::sync::CancellationToken;

use crate::{
    Call, Client, Lease, Options, Task, Value,
    client::Derived,
    task::{End, Outbox, once, until},
};

/// A job.
#[derive(Clone)]
pub struct Job(pub(crate) Arc<Derived<ticklease::Job>>);

impl Outbox {
    pub(crate) fn offer_tick(
        &self,
        tick: Tick,
    ) -> impl Future<Output = Result<(), String>> + use<> {
        self.offer(move |done| Value::Lease(Lease::of_tick(&tick, Some(done))))
    }
}

fn attempted(attempt: Attempt<Tick>) -> Value {
    match attempt {
        Attempt::Granted(tick) => Value::Lease(Lease::of_tick(&tick, None)),
        Attempt::Skipped(skip) => Value::Skip(skip),
    }
}

impl Job {
    /// The job called `name`. The options are those of `JobOptions`, with `every` or `cron`.
    pub fn new(client: &Client, name: String, options: Options) -> Result<Self> {
        let options = options.job()?;
        options.check(&name)?;
        Derived::new(client, move |client| client.job(&name, options.clone())).map(Self)
    }

    /// Gives a tick or a skip: the current tick, or the one at or before `at`.
    pub fn try_tick(&self, at: Option<Timestamp>) -> Call {
        let job = self.0.clone().get();
        Call::new(async move {
            if let Some(at) = at {
                job.await?.try_tick_at(at).await
            } else {
                job.await?.try_tick().await
            }
            .map(attempted)
        })
    }

    /// Gives a tick now, or a skip if the key is held.
    pub fn force_tick(&self) -> Call {
        let job = self.0.clone().get();
        Call::new(async move { job.await?.force_tick().await.map(attempted) })
    }

    /// Gives the next tick that this replica wins.
    pub fn wait_tick(&self) -> Call {
        let job = self.0.clone().get();
        Call::new(async move { Ok(attempted(Attempt::Granted(job.await?.wait_tick().await?))) })
    }

    /// Gives the job's status.
    pub fn status(&self) -> Call {
        let job = self.0.clone().get();
        Call::json(async move { job.await?.status().await })
    }

    /// Gives a task that has one tick as its work, or ends with a skip.
    pub fn try_run(&self, at: Option<Timestamp>) -> Call {
        let job = self.0.clone().get();
        let run = move |job: ticklease::Job, outbox: Outbox| async move {
            let work = |tick| outbox.offer_tick(tick);
            let ran = if let Some(at) = at {
                job.try_run_at(at, work).await
            } else {
                job.try_run(work).await
            };
            Ok(if let Ran::Skipped(skip) = ran? { End::Skip(skip) } else { End::Done(None) })
        };
        // Closing the client does not cancel the call, which gives its work the grace by itself.
        Call::new(async move {
            let job = job.await?;
            Ok(Task::spawn(CancellationToken::new(), |outbox, stop| once(run(job, outbox), stop)))
        })
    }

    /// Gives the job's loop, as a task whose work is the ticks that it wins.
    pub fn start(&self) -> Call {
        let (stop, job) = (self.0.client.stop_token(), self.0.clone().get());
        Call::new(async move {
            let job = job.await?;
            Ok(Task::spawn(stop, |outbox, stop| {
                until(job.start(move |tick| outbox.offer_tick(tick)), stop)
            }))
        })
    }
}
