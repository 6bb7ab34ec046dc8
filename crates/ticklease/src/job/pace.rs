//! When a loop looks at its job again.

use std::{fmt, sync::Arc, time::Duration};

use ticklease_core::{Error, Result, Timestamp};
use tokio::sync::Notify;

use super::{
    Job, Tick,
    claim::{Look, Skipped},
    claimed::Claimed,
    decide::Want,
    limit::{Place, Wake},
    rules::Moment,
};
use crate::{SkipReason, bell::Subscription, env::between};

/// The longest that a loop goes without looking, so that it sees a `forget` and follows the
/// store's clock.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// The longest pause between tries while a tick may still be won.
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);
/// How long a loop leaves a tick that it has handed over to the other replicas.
const OTHERS_FIRST: Duration = Duration::from_secs(2);

/// A loop's memory between looks.
pub(super) struct Pace {
    started: Duration,
    has_looked: bool,
    /// Looks since the last win or the last new tick.
    tries: u32,
    /// The tick that the last skip was about.
    skipped: Option<Timestamp>,
    period: Duration,
    /// The last win, until the look after it.
    won: Option<Arc<Claimed>>,
    /// No look is made before this moment.
    stands_back_until: Duration,
    was_beaten: bool,
    /// Where it waits for a permit, if the job has a limit.
    place: Option<Place>,
    _bell: Subscription,
}

pub(super) enum Step {
    Won(Tick),
    /// Look again after this long.
    Sleep(Duration),
}

/// A loop on a manual clock need not poll, as each advance wakes it.
fn capped(job: &Job, wait: Duration) -> Duration {
    if job.shared().store.env.manual.is_some() { wait } else { wait.min(LONGEST_SLEEP) }
}

impl Pace {
    /// `wake` is called when the job has something before its next tick.
    pub(super) fn new(job: &Job, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (store, wake): (_, Wake) = (&job.shared().store, Arc::new(wake));
        Self {
            started: store.env.now(),
            has_looked: false,
            tries: 0,
            skipped: None,
            period: Moment::of(job.schedule(), store.time()).map_or(Duration::MAX, |m| m.period()),
            won: None,
            stands_back_until: Duration::ZERO,
            was_beaten: false,
            place: job.0.limit.clone().map(|limit| Place::new(limit, wake.clone())),
            _bell: job.shared().bell.subscribe(&job.0.key, move || wake()),
        }
    }

    /// Looks at the job once. Transient errors are logged and become a pause.
    pub(super) async fn step(&mut self, job: &Job) -> Result<Step> {
        let store = &job.shared().store;
        if self.won.take().is_some_and(|won| won.is_handing_over()) {
            self.stands_back_until = store.env.after(OTHERS_FIRST);
        }
        if let Some(left) =
            self.stands_back_until.checked_sub(store.env.now()).filter(|left| !left.is_zero())
        {
            return Ok(Step::Sleep(left));
        }
        let want = Want::Loop {
            waited: store.env.now().saturating_sub(self.started),
            has_looked: self.has_looked,
        };
        let looked = job.look(want, true, self.place.as_ref().and_then(Place::take_offer)).await;
        match (&mut self.place, &looked) {
            (Some(place), Ok((Look::Skipped(it), _))) if it.skip.reason == SkipReason::Limited => {
                place.wait();
            }
            (place, _) => place.iter_mut().for_each(Place::leave),
        }
        let (look, moment) = match looked {
            Err(error) if error.is_transient() => {
                tracing::warn!(
                    job = job.name(),
                    "cannot try for the tick, and will try again: {error}"
                );
                return Ok(Step::Sleep(self.backoff(job)));
            }
            looked => looked?,
        };
        self.has_looked = true;
        let until = |time: Timestamp| capped(job, between(store.time(), time.min(moment.next)));
        Ok(match look {
            Look::Won(tick) => {
                (self.tries, self.skipped, self.won) =
                    (0, Some(moment.current), Some(tick.claimed.clone()));
                self.was_beaten = false;
                Step::Won(tick)
            }
            Look::Wait(time) => Step::Sleep(until(time)),
            Look::Skipped(Skipped { skip, may_yet_win, pause_ends }) => {
                if self.skipped.replace(moment.current) != Some(moment.current) {
                    self.tries = 0;
                    self.was_beaten =
                        matches!(skip.reason, SkipReason::Busy | SkipReason::AlreadyRan);
                    store.meter.skipped(skip.reason);
                    tracing::debug!(job = job.name(), "skipped: {skip}");
                }
                let retry = match &skip.holder {
                    _ if !may_yet_win => Duration::MAX,
                    _ if store.env.manual.is_none() => self.backoff(job),
                    Some(holder) => between(moment.now, holder.until),
                    None => Duration::MAX,
                };
                Step::Sleep(retry.min(until(pause_ends.unwrap_or(moment.next))))
            }
        })
    }

    /// Whether the latest tick went to another replica.
    pub(super) fn was_beaten(&self) -> bool {
        self.was_beaten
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

    /// The pause after a run, or `None` if there are more runs to make.
    pub(super) fn after_run(&self, job: &Job) -> Option<Duration> {
        let won = self.won.as_ref().filter(|won| !won.has_followers)?;
        let is_over = won.claim.number() >= job.0.rules.policy.attempts && !won.is_handing_over();
        let next = job.schedule().after(won.claim.tick).ok().filter(|_| is_over);
        Some(
            next.map_or(Duration::ZERO, |next| {
                capped(job, between(job.shared().store.time(), next))
            }),
        )
    }

    /// A random delay, far above the differences between replicas' round trips and far below
    /// the time for which a tick can be claimed.
    pub(super) fn random_delay(&self, job: &Job) -> Duration {
        let (rules, env) = (&job.0.rules, &job.shared().store.env);
        let claimable = rules
            .policy
            .catch_up
            .or(rules.late())
            .map_or(self.period, |late| late.min(self.period));
        if env.manual.is_some() {
            Duration::ZERO
        } else {
            env.up_to((claimable / 10).min(Duration::from_millis(250)))
        }
    }

    fn backoff(&mut self, job: &Job) -> Duration {
        let first = (self.period / 20).clamp(Duration::from_millis(5), Duration::from_secs(1));
        let longest = (self.period / 4).clamp(Duration::from_millis(250), LONGEST_BACKOFF);
        let pause = job.shared().store.env.backoff(self.tries, first, longest);
        self.tries = self.tries.saturating_add(1);
        pause
    }
}

/// The waiting half of one job's loop, for a caller that runs the work itself, as the CLI does.
pub struct TickLoop {
    job: Job,
    pace: Pace,
    rung: Arc<Notify>,
}

impl TickLoop {
    /// Waits until this replica wins a tick. Errors are treated as in the loop of [`Job::start`],
    /// so this fails only once the client is closed.
    pub async fn next(&mut self) -> Result<Tick> {
        loop {
            match self.next_or_error().await {
                Err(error) if !self.job.shared().closing.is_cancelled() => {
                    let (shared, pause) =
                        (self.job.shared(), self.pace.pause_after_error(&self.job, &error));
                    shared.while_open(shared.store.env.sleep(pause)).await?;
                }
                result => return result,
            }
        }
    }

    async fn next_or_error(&mut self) -> Result<Tick> {
        let shared = self.job.shared();
        loop {
            match self.pace.step(&self.job).await? {
                Step::Won(tick) => return Ok(tick),
                Step::Sleep(pause) => {
                    let env = &shared.store.env;
                    shared.while_open(env.before(env.after(pause), self.rung.notified())).await?;
                }
            }
        }
    }
}

impl fmt::Debug for TickLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TickLoop").field(&self.job).finish()
    }
}

impl Job {
    /// Waits until this replica wins a tick, or a run that was requested.
    ///
    /// For a job that has never run, that is the next tick at the earliest, unless
    /// [`run_on_start`](crate::JobOptions::run_on_start) is set. While a tick can be claimed,
    /// this keeps trying through store errors, a busy key and failed attempts. Dropping the
    /// future ends the wait and uses up no tick.
    pub async fn wait_tick(&self) -> Result<Tick> {
        self.shared().store.env.track(self.tick_loop().next_or_error()).await
    }

    /// A loop that starts now.
    #[doc(hidden)]
    pub fn tick_loop(&self) -> TickLoop {
        let rung = Arc::new(Notify::new());
        let ring = rung.clone();
        TickLoop { job: self.clone(), pace: Pace::new(self, move || ring.notify_one()), rung }
    }
}
