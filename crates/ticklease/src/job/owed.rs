//! Taking all that is owed in turn, from a caller's own timer.

use std::fmt::Display;

use ticklease_core::{Result, Timestamp};
use tokio_util::sync::CancellationToken;

use super::{
    Job, Ran, Tick,
    decide::{SHORT_PERIOD, Want},
};
use crate::{Attempt, Skip, SkipReason};

/// The runs of one call of [`Job::run_owed`], for the CLI to take one by one.
#[derive(Debug)]
pub struct OwedTicks {
    job: Job,
    want: Want,
    /// The next answer, once the store need not be asked for it.
    end: Option<Skip>,
}

impl OwedTicks {
    /// The next run, or a skip once none is left. What comes up meanwhile is left for the next
    /// call, so that slow work cannot keep the caller for ever.
    pub async fn next(&mut self) -> Result<Attempt<Tick>> {
        if let Some(end) = &self.end {
            return Ok(Attempt::Skipped(end.clone()));
        }
        let (attempt, moment) = self.job.try_for(self.want, true).await?;
        if let Attempt::Granted(tick) = &attempt {
            let rules = &self.job.0.rules;
            // A timer that is slightly ahead must still get the tick that it fired for.
            let awaits_next = rules.is_near(moment)
                && (tick.at() != moment.current || rules.policy.catch_up.is_some());
            let until = match self.want {
                Want::Until(time) => time,
                Want::Nearest if awaits_next && moment.period() > SHORT_PERIOD => moment.next,
                Want::At(time) if !rules.schedule.is_never() && time < moment.current => time,
                _ => moment.now,
            };
            self.want = Want::Until(until);
            self.end = (!tick.claimed.has_followers && until < moment.next).then(|| Skip {
                reason: SkipReason::AlreadyRan,
                holder: None,
                next_at: moment.next_at(),
                store_time: moment.now,
                retry_at: None,
                hint: None,
            });
        }
        Ok(attempt)
    }

    /// Does [`Job::run_owed`], and starts no further run once `stop` is cancelled.
    pub async fn run_until<T, E: Display, F>(
        mut self,
        stop: &CancellationToken,
        mut work: impl FnMut(Tick) -> F,
    ) -> Result<Ran<u64, E>>
    where
        F: Future<Output = Result<T, E>>,
    {
        let (job, mut runs) = (self.job.clone(), 0);
        let (closing, mut attempt) = (&job.shared().closing, self.next().await?);
        loop {
            let tick = match attempt {
                Attempt::Granted(tick) => tick,
                Attempt::Skipped(skip) if runs == 0 => return Ok(Ran::Skipped(skip)),
                Attempt::Skipped(_) => return Ok(Ran::Succeeded(runs)),
            };
            let claimed = tick.claimed.clone();
            if let Err(failure) = job.run_work(tick, closing, &mut work).await? {
                return Ok(Ran::Failed(failure));
            }
            runs += 1;
            let goes_on = !claimed.is_handing_over() && !closing.is_cancelled();
            let next = if goes_on { stop.run_until_cancelled(self.next()).await } else { None };
            let Some(next) = next else { return Ok(Ran::Succeeded(runs)) };
            attempt = next?;
        }
    }
}

impl Job {
    /// `at` is as for [`try_tick_at`](Self::try_tick_at).
    #[doc(hidden)]
    pub fn owed_ticks(&self, at: Option<Timestamp>) -> OwedTicks {
        OwedTicks { job: self.clone(), want: at.map_or(Want::Nearest, Want::At), end: None }
    }

    /// Like [`try_run`](Self::try_run), but calls `work` for each tick that is owed and each run
    /// that was [requested](crate::Client::trigger), in turn. It stops at a failure or a hand-over.
    ///
    /// It gives `Succeeded` with the number of runs, or `Skipped` if there was none. After an
    /// error, the runs before it have been recorded.
    pub async fn run_owed<T, E: Display, F>(
        &self,
        work: impl FnMut(Tick) -> F,
    ) -> Result<Ran<u64, E>>
    where
        F: Future<Output = Result<T, E>>,
    {
        self.owed_ticks(None).run_until(&self.shared().closing, work).await
    }

    /// Like [`run_owed`](Self::run_owed), up to the tick that [`try_tick_at`](Self::try_tick_at) names.
    pub async fn run_owed_at<T, E: Display, F>(
        &self,
        at: Timestamp,
        work: impl FnMut(Tick) -> F,
    ) -> Result<Ran<u64, E>>
    where
        F: Future<Output = Result<T, E>>,
    {
        self.owed_ticks(Some(at)).run_until(&self.shared().closing, work).await
    }
}
