//! A job's operations.

use std::sync::Arc;

use ticklease::{Attempt, Ran, Result, Tick, Timestamp};
use tokio_util::sync::CancellationToken;

use crate::{
    call::{Call, Json},
    connection::{Derived, Source},
    lease::Lease,
    outbox::Outbox,
    task::{End, Kind, Task, run_loop, run_once},
};

/// A job.
#[derive(Clone)]
pub struct Job(pub(crate) Arc<Derived<ticklease::Job>>);

impl Job {
    fn attempt<F: Future<Output = Result<Attempt<Tick>>> + Send>(
        &self,
        attempt: impl FnOnce(ticklease::Job) -> F + Send + 'static,
    ) -> Call<Attempt<Lease>> {
        let connection = self.0.connection.clone();
        self.0.call(async |job| {
            Ok(match attempt(job).await? {
                Attempt::Granted(tick) => Attempt::Granted(Lease::of_tick(tick, connection)),
                Attempt::Skipped(skip) => Attempt::Skipped(skip),
            })
        })
    }

    /// Takes the current tick, or gives a skip. End it with ticklease_lease_finish. `at` is 0, or a
    /// scheduler's fire time, which names the tick at or before it.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_job_try_tick -> tick")]
    #[doc(alias = "ticklease_job_try_tick_async")]
    pub fn try_tick(&self, at: Option<Timestamp>) -> Call<Attempt<Lease>> {
        self.attempt(async move |job| {
            if let Some(at) = at { job.try_tick_at(at).await } else { job.try_tick().await }
        })
    }

    /// Takes the current tick even if it has run or the job is paused, but not if the key is held.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_job_force_tick -> tick")]
    pub fn force_tick(&self) -> Call<Attempt<Lease>> {
        self.attempt(async |job| job.force_tick().await)
    }

    /// Waits until this replica wins a tick, through store errors.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_job_wait_tick -> tick")]
    #[doc(alias = "ticklease_job_wait_tick_async")]
    pub fn wait_tick(&self) -> Call<Lease> {
        let connection = self.0.connection.clone();
        self.0.call(async |job| Ok(Lease::of_tick(job.wait_tick().await?, connection)))
    }

    /// The job's status.
    #[doc(alias = "ticklease_job_status")]
    pub fn status(&self) -> Call<Json> {
        self.0.report(async |job| job.status().await)
    }

    /// The first `count` ticks after `after`, or after now for 0, as a JSON array of RFC 3339 times.
    /// This touches no store.
    #[doc(alias = "ticklease_job_ticks")]
    pub fn ticks(&self, after: Option<Timestamp>, count: usize) -> Call<Json> {
        // A client that is not connected in this process connects first.
        let is_connected = self.0.here().is_some();
        self.0.report(async move |job| job.ticks(after, count)).inline_if(is_connected)
    }

    /// Like ticklease_job_start_once, but the task's work is each tick that is owed and each run
    /// that was requested, in turn. It ends after a failure or a hand-over.
    #[doc(alias = "ticklease_job_start_owed")]
    pub fn run_owed(&self, at: Option<Timestamp>) -> Call<Task> {
        self.start_try(move |job, outbox, stop| async move {
            let ran = job
                .owed_ticks(at)
                .run_until(&stop, |tick| outbox.offer_tick_until(tick, stop.clone()))
                .await?;
            Ok(if let Ran::Skipped(skip) = ran { End::Skipped(skip) } else { End::Done(None) })
        })
    }

    /// Starts what ticklease_job_try_run does, for a host that takes no callbacks. The task has one
    /// tick as its work, or ends with a skip. Cancelling the wait for that work stops the task and
    /// uses up no tick. Once the work has been taken, a stop only waits for its end.
    #[doc(alias = "ticklease_job_start_once")]
    pub fn try_run(&self, at: Option<Timestamp>) -> Call<Task> {
        self.start_try(move |job, outbox, _| async move {
            let work = |tick| outbox.offer_tick(tick, 0);
            let ran = if let Some(at) = at {
                job.try_run_at(at, work).await
            } else {
                job.try_run(work).await
            };
            Ok(if let Ran::Skipped(skip) = ran? { End::Skipped(skip) } else { End::Done(None) })
        })
    }

    fn start_try<F: Future<Output = Result<End>> + Send + 'static>(
        &self,
        run: impl FnOnce(ticklease::Job, Outbox, CancellationToken) -> F + Send + 'static,
    ) -> Call<Task> {
        let connection = self.0.connection.clone();
        self.0.call(async move |job| {
            Ok(Task::spawn(connection, Kind::Try, |outbox, stop| {
                // Once the work has been taken, its outcome must be recorded.
                run_once(run(job, outbox.clone(), stop.clone()), stop, move || outbox.was_taken())
            }))
        })
    }

    /// Starts the job's loop. The task's work is the ticks that this replica wins.
    #[doc(alias = "ticklease_job_start")]
    pub fn start(&self) -> Call<Task> {
        let connection = self.0.connection.clone();
        self.0.call(async |job| {
            Ok(Task::spawn(connection, Kind::Loop, |outbox, stop| {
                run_loop(job.start(move |tick| outbox.offer_tick(tick, 0)), stop)
            }))
        })
    }
}
