//! When a loop looks at its job again.

use std::time::Duration;

use ticklease_core::{Error, Result, Timestamp};

use super::{Job, Tick, claim::Look, decide::Want};
use crate::{SkipReason, env::between};

/// The longest that a loop goes without looking, so that it sees a `forget` and follows the
/// store's clock.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// The longest pause between tries while a tick may still be won.
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);

/// A loop's memory between looks.
pub(super) struct Pace {
    started: Duration,
    /// Looks since the last win or the last new tick.
    tries: u32,
    /// The tick that the last skip was about.
    skipped: Option<Timestamp>,
    period: Duration,
}

pub(super) enum Step {
    Won(Tick),
    /// Look again after this long.
    Sleep(Duration),
}

impl Pace {
    pub(super) fn new(job: &Job) -> Self {
        let store = &job.shared().store;
        let period = super::decide::Moment::of(job.schedule(), store.time())
            .map_or(Duration::MAX, |m| m.period());
        Self { started: store.env.now(), tries: 0, skipped: None, period }
    }

    /// Looks at the job once. Transient errors are logged and become a pause.
    pub(super) async fn step(&mut self, job: &Job) -> Result<Step> {
        let store = &job.shared().store;
        let until = |time| between(store.time(), time).min(LONGEST_SLEEP);
        Ok(match job.look(Want::Loop(store.env.now().saturating_sub(self.started))).await {
            Ok(Look::Won(tick)) => {
                (self.tries, self.skipped) = (0, Some(tick.at()));
                Step::Won(tick)
            }
            Ok(Look::Wait(time)) => Step::Sleep(until(time)),
            Ok(Look::Skipped(skip, moment)) => {
                if self.skipped.replace(moment.current) != Some(moment.current) {
                    self.tries = 0;
                    store.meter.skipped(skip.reason);
                    tracing::debug!(job = job.name(), "skipped: {skip}");
                }
                // A holder may fail, die or give its claim back, and a pause may be lifted.
                let may_yet_win = matches!(skip.reason, SkipReason::Busy | SkipReason::Paused)
                    && !job.0.rules.is_too_late(moment);
                let retry = if may_yet_win { self.backoff(job) } else { LONGEST_SLEEP };
                Step::Sleep(retry.min(until(moment.next)))
            }
            Err(error) if error.is_transient() => {
                tracing::warn!(
                    job = job.name(),
                    "cannot try for the tick, and will try again: {error}"
                );
                Step::Sleep(self.backoff(job))
            }
            Err(error) => return Err(error),
        })
    }

    /// Logs an error that only an operator can cure, and returns how long to pause. The loop
    /// goes on, so that the cure needs no restart.
    pub(super) fn pause_after_error(&mut self, job: &Job, error: &Error) -> Duration {
        tracing::error!(
            job = job.name(),
            kind = error.kind().as_str(),
            "the job cannot run: {error}"
        );
        self.tries = self.tries.saturating_add(1);
        job.shared().store.env.backoff(self.tries, Duration::from_secs(1), Duration::from_secs(30))
    }

    /// The moment of the next look after running `tick`: at once if it may be attempted again.
    pub(super) fn after(&self, job: &Job, tick: &Tick) -> Duration {
        let store = &job.shared().store;
        let next =
            job.schedule().after(tick.at()).ok().filter(|_| tick.attempt() >= job.0.rules.attempts);
        store.env.after(
            next.map_or(Duration::ZERO, |next| between(store.time(), next).min(LONGEST_SLEEP)),
        )
    }

    /// A random delay, far above the differences between replicas' round trips and far below
    /// the time for which a tick can be claimed.
    pub(super) fn random_delay(&self, job: &Job) -> Duration {
        let claimable = job.0.rules.late.map_or(self.period, |late| late.min(self.period));
        job.shared().store.env.up_to((claimable / 10).min(Duration::from_millis(250)))
    }

    fn backoff(&mut self, job: &Job) -> Duration {
        let first = (self.period / 20).clamp(Duration::from_millis(5), Duration::from_secs(1));
        let longest = (self.period / 4).clamp(Duration::from_millis(250), LONGEST_BACKOFF);
        let pause = job.shared().store.env.backoff(self.tries, first, longest);
        self.tries = self.tries.saturating_add(1);
        pause
    }

    /// Like [`next_tick`](Self::next_tick), but only the client's closing ends the wait.
    pub(super) async fn next_tick_retrying(&mut self, job: &Job) -> Result<Tick> {
        let shared = job.shared();
        loop {
            match self.next_tick(job).await {
                Err(error) if !shared.closing.is_cancelled() => {
                    shared
                        .while_open(shared.store.env.sleep(self.pause_after_error(job, &error)))
                        .await?
                }
                result => return result,
            }
        }
    }

    async fn next_tick(&mut self, job: &Job) -> Result<Tick> {
        loop {
            match self.step(job).await? {
                Step::Won(tick) => return Ok(tick),
                Step::Sleep(pause) => {
                    job.shared().while_open(job.shared().store.env.sleep(pause)).await?
                }
            }
        }
    }
}

impl Job {
    /// Waits until this replica wins a tick.
    ///
    /// For a job with no history that is the next tick at the earliest, unless
    /// [`run_on_start`](crate::JobOptions::run_on_start) is set. While a tick can be claimed,
    /// this keeps trying through store errors, a busy key and failed attempts. Dropping the
    /// future ends the wait and uses up no tick.
    pub async fn wait_tick(&self) -> Result<Tick> {
        Pace::new(self).next_tick(self).await
    }

    /// Like [`wait_tick`](Self::wait_tick), but treats errors as the loop of [`start`](Self::start)
    /// does, and so fails only once the client is closed. It is for the CLI's loop.
    #[doc(hidden)]
    pub async fn wait_tick_retrying(&self) -> Result<Tick> {
        Pace::new(self).next_tick_retrying(self).await
    }
}
