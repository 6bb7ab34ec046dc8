//! Work under a tick: once, or in a loop.

use std::fmt::Display;

use ticklease_core::{Error, ErrorKind, Result, Timestamp};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{Job, Tick};
use crate::{
    Attempt, Outcome, Running, Skip,
    work::{Ending, as_task, supervise},
    workers::stuck,
};

/// What [`Job::try_run`] did.
#[derive(Debug)]
#[must_use = "it holds the work's error"]
pub enum Ran<T, E> {
    /// This replica won, and the work returned `Ok`, perhaps after a hand-over.
    Succeeded(T),
    /// This replica won, and the work returned `Err`. The failure is recorded.
    Failed(E),
    /// The work was not called.
    Skipped(Skip),
}

impl Job {
    /// Calls `work` if this replica wins the current tick, and records how it ended. Call it
    /// from your own timer; [`try_tick`](Self::try_tick) says which tick it asks for.
    ///
    /// # Errors
    ///
    /// A store error means that the work was not called. `lease_lost` means that it was called
    /// and the lease was lost, upon which its future is dropped. Work on another thread should
    /// keep a clone of the tick, which holds the key after a cancellation, and watch
    /// [`is_cancelled`](crate::Lease::is_cancelled).
    pub async fn try_run<T, E: Display, F>(&self, work: impl FnOnce(Tick) -> F) -> Result<Ran<T, E>>
    where
        F: Future<Output = Result<T, E>>,
    {
        self.run_granted(self.try_tick().await?, work).await
    }

    /// Like [`try_run`](Self::try_run), for the tick that [`try_tick_at`](Self::try_tick_at) names.
    pub async fn try_run_at<T, E: Display, F>(
        &self,
        at: Timestamp,
        work: impl FnOnce(Tick) -> F,
    ) -> Result<Ran<T, E>>
    where
        F: Future<Output = Result<T, E>>,
    {
        self.run_granted(self.try_tick_at(at).await?, work).await
    }

    async fn run_granted<T, E: Display, F>(
        &self,
        attempt: Attempt<Tick>,
        work: impl FnOnce(Tick) -> F,
    ) -> Result<Ran<T, E>>
    where
        F: Future<Output = Result<T, E>>,
    {
        match attempt {
            Attempt::Skipped(skip) => Ok(Ran::Skipped(skip)),
            Attempt::Granted(tick) => {
                let result = self.run_work(tick, &self.shared().closing, work).await?;
                Ok(result.map_or_else(Ran::Failed, Ran::Succeeded))
            }
        }
    }

    /// Runs `work` under `tick`, then finishes the tick.
    pub(super) async fn run_work<T, E: Display, F>(
        &self,
        tick: Tick,
        stop: &CancellationToken,
        work: impl FnOnce(Tick) -> F,
    ) -> Result<Result<T, E>>
    where
        F: Future<Output = Result<T, E>>,
    {
        let _working = self.shared().workers.enter(self.0.stop_timeouts);
        let span = tracing::info_span!("tick", job = self.name(), at = %tick.at(), attempt = tick.attempt(), fence = tick.fence().get());
        let supervised =
            supervise(&tick, self.0.stop_timeouts, stop, |lease| work(tick.with_lease(lease)));
        match supervised.instrument(span).await {
            Ending::Finished(result) => {
                match tick.finish(&result).await {
                    Ok(_) if tick.hold().was_lost() => return Err(tick.hold().lost_error()),
                    Ok(_) => {}
                    // The work has run, and an error from here would say that it has not.
                    Err(error) => tracing::warn!(
                        job = self.name(),
                        "the tick's outcome is not recorded yet: {error}"
                    ),
                }
                Ok(result)
            }
            Ending::Cancelled => {
                let stopped = || {
                    Error::new(ErrorKind::Cancelled, "the work was stopped before it had finished")
                };
                let error = tick.ensure_held().err().unwrap_or_else(stopped);
                let _ = tick.end(Outcome::Failure, Some(error.to_string())).await;
                Err(error)
            }
            Ending::Stuck if tick.hold().was_lost() && !stop.is_cancelled() => {
                Err(tick.hold().lost_error())
            }
            Ending::Stuck => Err(stuck()),
        }
    }

    /// Runs a loop's `work` for one tick, as a task. Fails only if a stop could not end it.
    pub(super) async fn run_work_in_loop<E: Display, F>(
        &self,
        tick: Tick,
        stop: &CancellationToken,
        work: impl FnOnce(Tick) -> F,
    ) -> Result<()>
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
    {
        let _time_stands = self.shared().store.env.manual.as_ref().map(|clock| clock.hold());
        let task = |tick: Tick| as_task((*tick).clone(), || work(tick));
        match self.run_work(tick, stop, task).await {
            Err(error) if error.kind() == ErrorKind::Timeout => Err(error),
            _ => Ok(()),
        }
    }

    /// Calls `work` for each tick that this replica wins, in the background, until the loop is
    /// stopped or the client is closed.
    ///
    /// Failures, panics, lost leases and store errors are logged, and the loop goes on.
    /// [`wait_tick`](Self::wait_tick) says where it starts.
    pub fn start<E: Display + 'static, F>(
        &self,
        mut work: impl FnMut(Tick) -> F + Send + 'static,
    ) -> Running
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
    {
        let (job, mut ticks) = (self.clone(), self.tick_loop());
        let working = self.shared().workers.enter(self.0.stop_timeouts);
        Running::spawn(self.shared(), |stop| async move {
            let _working = working;
            while let Some(tick) = stop.run_until_cancelled(ticks.next()).await.and_then(Result::ok)
            {
                job.run_work_in_loop(tick, &stop, &mut work).await?;
            }
            Ok(())
        })
    }

    /// The loop of [`start`](Self::start), until the client is closed. Dropping the future stops
    /// the loop in the background.
    pub async fn run<E: Display + 'static, F>(
        &self,
        work: impl FnMut(Tick) -> F + Send + 'static,
    ) -> Result<()>
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
    {
        self.shared().check_open()?;
        self.start(work).wait().await
    }
}
