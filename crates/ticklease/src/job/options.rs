use std::time::Duration;

use ticklease_core::{Error, Result, kit::quoted};

use super::{
    Dialect, Schedule,
    rules::{Early, Rules},
    schedule::{spread, warnings},
};
use crate::{
    LeaseOptions, Semaphore, record::Policy, semaphore::checked_key, space::user_key,
    workers::DEFAULT_GRACE,
};

const CENTURY: Duration = Duration::from_secs(36_500 * 86_400);

/// A job's schedule and settings. [`Client::job`](crate::Client::job) checks them.
#[derive(Debug, Clone)]
#[must_use]
pub struct JobOptions {
    when: When,
    offset: Option<Duration>,
    spread: bool,
    tz: Option<String>,
    dialect: Option<Dialect>,
    early: Early,
    policy: Policy,
    run_on_start: bool,
    pub(super) grace: Duration,
    pub(super) lease: LeaseOptions,
    /// A semaphore's name and its count.
    pub(super) limit: Option<(String, u32)>,
}

#[derive(Debug, Clone)]
enum When {
    Every(Duration),
    Cron(String),
}

impl JobOptions {
    /// Ticks at each multiple of `period` (10 ms or more) since the Unix epoch.
    pub fn every(period: Duration) -> Self {
        Self::new(When::Every(period))
    }

    /// Ticks by a cron expression, as in [`Schedule::cron`].
    pub fn cron(expression: impl Into<String>) -> Self {
        Self::new(When::Cron(expression.into()))
    }

    fn new(when: When) -> Self {
        Self {
            when,
            offset: None,
            spread: false,
            tz: None,
            dialect: None,
            early: Early::default(),
            policy: Policy::default(),
            run_on_start: false,
            grace: DEFAULT_GRACE,
            lease: LeaseOptions::default(),
            limit: None,
        }
    }

    /// Shifts the ticks of an `every` schedule later.
    pub fn offset(mut self, offset: Duration) -> Self {
        self.offset = Some(offset);
        self
    }

    /// Derives an `every` schedule's offset from the job's name, so that many jobs with one
    /// period do not all tick together.
    pub fn spread(mut self, spread: bool) -> Self {
        self.spread = spread;
        self
    }

    /// The zone of a cron schedule: an IANA name, or an offset such as `+02:00`. The default is
    /// UTC, never the host's zone.
    pub fn tz(mut self, tz: impl Into<String>) -> Self {
        self.tz = Some(tz.into());
        self
    }

    /// Reads the cron expression as that scheduler does. The default is crontab's reading.
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.dialect = Some(dialect);
        self
    }

    /// How near the coming tick must be for `try_tick` to wait for it. The default is the
    /// lesser of 5 s and a tenth of the period.
    pub fn early(self, early: Duration) -> Self {
        self.early_up_to(early, 1)
    }

    /// Sets [`early`](Self::early) to the lesser of `limit` and the period divided by `parts`.
    #[doc(hidden)]
    pub fn early_up_to(mut self, limit: Duration, parts: u32) -> Self {
        self.early = Early { limit, parts };
        self
    }

    /// How long after its time a tick can be claimed, if the next has not come. The default is
    /// 1 hour for cron, and no limit for `every`. That default bounds only the first attempt: a
    /// later one may start up to an hour after it became possible.
    pub fn late(mut self, late: Duration) -> Self {
        self.policy.late = Some(late);
        self
    }

    /// How often a tick may be granted if it fails, is abandoned or loses its holder. The
    /// default, 1, is at most once.
    pub fn attempts(mut self, attempts: u32) -> Self {
        self.policy.attempts = attempts;
        self
    }

    /// Makes each unclaimed tick owed for this long after its time, whether downtime, a long run
    /// or a pause passed it by. Owed ticks are granted oldest first, one at a time. It replaces
    /// [`late`](Self::late).
    pub fn catch_up(mut self, window: Duration) -> Self {
        self.policy.catch_up = Some(window);
        self
    }

    /// The wait before a failed tick's second attempt. It doubles for each further one. Without
    /// it, a loop waits from 1 s to 1 minute, and a try not at all.
    pub fn retry_delay(mut self, delay: Duration) -> Self {
        self.policy.retry_delay = Some(delay);
        self
    }

    /// Makes a checkpoint pass only between the runs of one tick. A success deletes it.
    pub fn checkpoint_per_tick(mut self, per_tick: bool) -> Self {
        self.policy.checkpoint_per_tick = per_tick;
        self
    }

    /// How many entries the job's [history](crate::Client::history) keeps, up to 10,000. The
    /// default is 20, and 0 keeps none.
    pub fn history(mut self, entries: u32) -> Self {
        self.policy.history = entries;
        self
    }

    /// Makes each run hold one permit of `semaphore`, so that only so many of the jobs that share it
    /// run at once, on all replicas together.
    ///
    /// The permit is taken before the tick is claimed, and losing it cancels the run. With none
    /// free a try skips as `limited`, and a loop waits for as long as the tick is claimable. The
    /// semaphore is the one of that name in the job's own namespace.
    pub fn limit(self, semaphore: &Semaphore) -> Self {
        self.limit_by_name(semaphore.name(), semaphore.permits())
    }

    /// Like [`limit`](Self::limit), without needing a client.
    pub fn limit_by_name(mut self, semaphore: impl Into<String>, permits: u32) -> Self {
        self.limit = Some((semaphore.into(), permits));
        self
    }

    /// The arguments of [`limit_by_name`](Self::limit_by_name) in text such as `exports=3`.
    #[doc(hidden)]
    pub fn parse_limit(text: &str) -> Result<(String, u32)> {
        let parts = text.rsplit_once('=');
        let limit = parts.and_then(|(name, count)| Some((name, count.trim().parse().ok()?)));
        let (name, permits) = limit.ok_or_else(|| {
            Error::invalid("a limit is a semaphore's name, = and its permits, such as exports=3")
        })?;
        checked_key(name, permits).map(|_| (name.into(), permits))
    }

    /// Makes the loop of a job with no history take the current tick, not wait for the next.
    pub fn run_on_start(mut self, run_on_start: bool) -> Self {
        self.run_on_start = run_on_start;
        self
    }

    /// How long a stop lets running work go on before it cancels it. The default is 10 s.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// The [TTL](LeaseOptions::ttl) of each tick's lease. It is renewed, so work may take longer.
    pub fn ttl(mut self, ttl: Duration) -> Self {
        self.lease = self.lease.ttl(ttl);
        self
    }

    /// The [longest](LeaseOptions::max_hold) that one tick may keep its lease.
    pub fn max_hold(mut self, max_hold: Duration) -> Self {
        self.lease = self.lease.max_hold(max_hold);
        self
    }

    /// The [label](LeaseOptions::label) of each tick's lease.
    pub fn label(mut self, label: impl AsRef<str>) -> Self {
        self.lease = self.lease.label(label);
        self
    }

    /// Fails as [`Client::job`](crate::Client::job) would for `name`, without needing a client.
    pub fn check(&self, name: &str) -> Result<()> {
        user_key(name).and(self.rules(name).map(drop))
    }

    /// Logs how a valid schedule was read, where that is likely to surprise.
    #[doc(hidden)]
    pub fn warn_of_schedule(&self, name: Option<&str>) {
        if let When::Cron(text) = &self.when {
            for warning in warnings(text, self.dialect, self.tz.as_deref()) {
                tracing::warn!(target: "ticklease::schedule", job = name, "{}: {warning}", quoted(text));
            }
        }
    }

    pub(super) fn rules(&self, name: &str) -> Result<Rules> {
        self.lease.check()?;
        if let Some((semaphore, permits)) = &self.limit {
            checked_key(semaphore, *permits)?;
        }
        let Policy { catch_up, late, attempts, history, .. } = self.policy;
        if attempts == 0 {
            return Err(Error::invalid("attempts is 0; it must be at least 1"));
        }
        if self.early.parts == 0 {
            return Err(Error::invalid("early cannot be the period divided by 0"));
        }
        for (option, span) in [("late", late), ("catch_up", catch_up)] {
            if span.is_some_and(|span| span < Duration::from_millis(10)) {
                return Err(Error::invalid(format!(
                    "{option} is under 10ms, so no tick could be claimed in time"
                )));
            }
        }
        if history > 10_000 {
            return Err(Error::invalid(format!(
                "history is {history}; the limit is 10000 entries"
            )));
        }
        // The record has them as text, which every replica must be able to read back.
        let storable = |span: Option<Duration>| {
            span.map(|span| Duration::from_millis(span.min(CENTURY).as_millis() as u64))
        };
        let (catch_up, late, retry_delay) =
            (storable(catch_up), storable(late), storable(self.policy.retry_delay));
        Ok(Rules {
            schedule: self.schedule(name)?,
            policy: Policy { catch_up, late, retry_delay, ..self.policy.clone() },
            early: self.early,
            run_on_start: self.run_on_start,
        })
    }

    /// The schedule that a job called `name` would have, without needing a client.
    pub fn schedule(&self, name: &str) -> Result<Schedule> {
        match &self.when {
            When::Every(_) if self.tz.is_some() => Err(Error::invalid(
                "tz is for cron schedules; every is aligned to the Unix epoch, and takes an offset",
            )),
            When::Every(_) if self.dialect.is_some() => {
                Err(Error::invalid("dialect is for cron schedules; leave it out with every"))
            }
            When::Every(_) if self.spread && self.offset.is_some() => {
                Err(Error::invalid("spread chooses the offset; give one of the two"))
            }
            When::Every(period) if self.spread => Schedule::every(*period, spread(name, *period)),
            When::Every(period) => Schedule::every(*period, self.offset.unwrap_or_default()),
            When::Cron(_) if self.spread || self.offset.is_some() => Err(Error::invalid(
                "offset and spread are for every; a cron expression names its own times",
            )),
            When::Cron(expression) => {
                Schedule::cron_in(self.dialect, expression, self.tz.as_deref().unwrap_or("UTC"))
            }
        }
    }
}
