//! A job as the store shows it.

use std::time::Duration;

use serde::Serialize;
use ticklease_core::{Entry, Result, Timestamp, format_duration};

use super::{Job, Schedule, account::View, decide::check_skew};
use crate::{
    Client, Holder, Outcome, Page,
    env::between,
    page::list,
    record::{Claim, Record, StoredPause},
    space::{name_of, user_key},
};

/// A job's state, and its latest runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct JobStatus {
    /// The job's name.
    pub name: String,
    /// The schedule that it last ran on, such as `every 1m`. `None` if it has never started.
    pub schedule: Option<String>,
    /// What it is doing.
    pub state: JobState,
    /// Who holds its key: a replica that is running it, or a plain lease.
    pub holder: Option<Holder>,
    /// The last tick claimed.
    pub last_run: Option<Run>,
    /// The last tick that succeeded.
    pub last_success: Option<Run>,
    /// Who paused it, and when.
    pub paused: Option<Pause>,
    /// The first tick that no replica claimed or took over, if the job is overdue.
    pub overdue_since: Option<Timestamp>,
    /// Its next tick.
    pub next_at: Option<Timestamp>,
    /// Why no replica can run it: its record is damaged, too new, or ahead of the clock.
    pub problem: Option<String>,
    /// The store's time when this was read.
    pub store_time: Timestamp,
    /// The run in progress, which may be a requested one.
    pub current_run: Option<Run>,
    /// How long its ticks are owed for, such as `7d`, if it catches up.
    pub catch_up: Option<String>,
    /// How many ticks have had no attempt and can still have one. Without catch-up it is 0 or 1.
    pub owed: u64,
    /// The oldest of them.
    pub owed_since: Option<Timestamp>,
    /// When the next attempt may start, if a tick has failed and waits for it.
    pub retry_at: Option<Timestamp>,
    /// How many runs were requested and have not ended.
    pub requested: u64,
    /// When the oldest of those requests was made.
    pub requested_since: Option<Timestamp>,
    /// How many ticks of its latest gap were missed and have not been run since.
    pub missed: u64,
    /// That gap's first tick.
    pub missed_from: Option<Timestamp>,
    /// That gap's last tick.
    pub missed_until: Option<Timestamp>,
}

/// What a job is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum JobState {
    /// A replica holds a tick.
    Running,
    /// It waits for its next tick.
    Idle,
    /// No tick starts until it is resumed.
    Paused,
    /// A tick has come, and no replica has claimed it.
    Overdue,
}

impl JobState {
    /// The stable name, such as `overdue`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Idle => "idle",
            Self::Paused => "paused",
            Self::Overdue => "overdue",
        }
    }
}

/// One attempt at one tick.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// The tick.
    pub tick: Timestamp,
    /// 1 for the first attempt.
    pub attempt: u32,
    /// Whether it was forced.
    pub forced: bool,
    /// The client that claimed it.
    pub owner: String,
    /// When it was claimed.
    pub started: Timestamp,
    /// When it was finished. `None` while it runs, and if its holder was lost.
    pub ended: Option<Timestamp>,
    /// How it ended.
    pub outcome: Outcome,
    /// The outcome's exact word, such as `handed_over`, also if that is one of a later release's.
    pub outcome_name: String,
    /// The failure's text, up to 2 KiB.
    pub error: Option<String>,
    /// Why it ran: `schedule`, `catch_up`, `trigger` or `force`.
    pub cause: String,
}

/// Who paused a job, and when.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pause {
    /// The owner of the client that paused it.
    pub by: String,
    /// When.
    pub at: Timestamp,
    /// Why, if a reason was given.
    pub reason: Option<String>,
    /// When it ends by itself, if it does.
    pub until: Option<Timestamp>,
}

impl Run {
    fn of(claim: &Claim, holder: Option<&Holder>) -> Self {
        let outcome = match claim.outcome.as_deref() {
            Some(word) => Outcome::recorded(word),
            None if holder.is_some_and(|holder| holder.lease_id.to_string() == claim.lease) => {
                Outcome::Running
            }
            None => Outcome::Lost,
        };
        let Claim { tick, started, ended, owner, error, .. } = claim.clone();
        let outcome_name = claim.outcome.clone().unwrap_or_else(|| outcome.as_str().into());
        let (attempt, cause) = (claim.number(), claim.cause().to_owned());
        let forced = claim.is_forced() && claim.request.is_none();
        Self { tick, attempt, forced, owner, started, ended, outcome, outcome_name, error, cause }
    }

    /// How long it took, if it has ended.
    pub fn duration(&self) -> Option<Duration> {
        self.ended.map(|ended| between(self.started, ended))
    }
}

impl JobStatus {
    fn of(entry: &Entry, now: Timestamp) -> Self {
        let blank = || View { record: Record::default(), rules: None };
        let (View { record, rules }, unreadable) =
            View::of(entry, now).map_or_else(|error| (blank(), Some(error)), |view| (view, None));
        let problem = unreadable.or_else(|| check_skew(&record, now).err());
        let (holder, rules) = (Holder::of(entry), rules.as_ref());
        let run =
            |claim: &Option<Claim>| claim.as_ref().map(|claim| Run::of(claim, holder.as_ref()));
        let next_attempt =
            rules.and_then(|(rules, moment)| rules.scheduled(&record, true, *moment));
        let retry_at = next_attempt.as_ref().and_then(|due| due.waits_until(now));
        let request = rules
            .and_then(|(rules, moment)| rules.requested(&record, Timestamp::MAX, true, *moment));
        let overdue = rules.filter(|_| retry_at.is_none()).and_then(|(rules, _)| {
            forsaken_tick(&record, now).or(overdue_tick(&record, &rules.schedule, now))
        });
        let state = match (&record.open, &record.paused) {
            (Some(_), _) => JobState::Running,
            (_, Some(_)) => JobState::Paused,
            _ if overdue.is_some() || problem.is_some() => JobState::Overdue,
            _ => JobState::Idle,
        };
        let missed = record.history.missed.as_ref();
        Self {
            name: name_of(&entry.key).into(),
            schedule: record.schedule.as_ref().map(ToString::to_string),
            state,
            last_run: run(&record.last),
            last_success: run(&record.last_success),
            current_run: run(&record.open),
            holder,
            overdue_since: overdue.filter(|_| state != JobState::Paused),
            next_at: rules.and_then(|(_, moment)| moment.next_at()),
            problem: problem.map(|error| error.to_string()),
            store_time: now,
            catch_up: record.options.catch_up.map(format_duration),
            owed: rules.map_or(0, |(rules, moment)| rules.count_unclaimed(&record, *moment)),
            owed_since: rules.and_then(|(rules, moment)| rules.oldest_unclaimed(&record, *moment)),
            retry_at: retry_at
                .into_iter()
                .chain(request.and_then(|(due, _)| due.waits_until(now)))
                .min(),
            requested: record.requests.ticks() as u64,
            requested_since: record.requests.pending.first().map(|request| request.at),
            missed: missed.map_or(0, |missed| missed.count),
            missed_from: missed.map(|missed| missed.first),
            missed_until: missed.map(|missed| missed.last),
            paused: record.paused.map(|StoredPause { by, at, reason, until, .. }| Pause {
                by,
                at,
                reason,
                until,
            }),
        }
    }

    /// Whether the entry is a job's, and not just a plain lease's.
    fn is_job(&self) -> bool {
        self.schedule.is_some()
            || self.paused.is_some()
            || self.problem.is_some()
            || self.requested > 0
    }
}

/// A tick that a loop handed over, if another should have taken it by now.
fn forsaken_tick(record: &Record, now: Timestamp) -> Option<Timestamp> {
    let is_forsaken = |claim: &&Claim| {
        let waited = claim.ended.map_or(Duration::ZERO, |ended| between(ended, now));
        claim.was_handed_over() && claim.trigger == "loop" && waited > Duration::from_secs(65)
    };
    record.claims().find(is_forsaken).map(|claim| claim.tick)
}

/// The first unclaimed tick, if a replica should have come for it by now.
fn overdue_tick(record: &Record, schedule: &Schedule, now: Timestamp) -> Option<Timestamp> {
    let due = match record.last.as_ref().map(|last| last.tick).or(record.since).max(record.floor) {
        Some(last) => schedule.after(last).ok()?,
        None => schedule.at_or_before(now).ok()?,
    };
    let period = between(due, schedule.after(due).ok()?);
    // A caller's own timer may have any phase, and so come up to a period after the tick.
    let own_timer =
        !schedule.is_cron() && record.last.as_ref().is_some_and(|last| last.trigger != "loop");
    let allowed = if own_timer { period } else { period.min(Duration::from_secs(60)) };
    (between(due, now) > allowed + Duration::from_secs(5)).then_some(due)
}

impl Client {
    /// The status of the job called `name`, or `None` if the store knows no such job.
    pub async fn job_status(&self, name: &str) -> Result<Option<JobStatus>> {
        let entry = self.0.store.entry(&user_key(name)?).await?;
        Ok(Some(JobStatus::of(&entry, self.0.store.time())).filter(JobStatus::is_job))
    }

    /// The schedule that the job called `name` last ran on, for the CLI to read days in its zone.
    #[doc(hidden)]
    pub async fn job_schedule(&self, name: &str) -> Result<Option<Schedule>> {
        let record = Record::of(&self.0.store.entry(&user_key(name)?).await?)?;
        Ok(record.schedule.as_ref().and_then(Schedule::from_stored))
    }

    /// Every job whose name starts with `prefix`, whichever client runs it, in byte order.
    pub async fn jobs(&self, prefix: &str) -> Result<Vec<JobStatus>> {
        Ok(self.jobs_page(prefix, None, usize::MAX).await?.items)
    }

    /// Up to `limit` of the [`jobs`](Self::jobs) whose names sort after `after`.
    pub async fn jobs_page(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page<JobStatus>> {
        let store = &self.0.store;
        list(store, prefix, after, limit, |entry| {
            Some(JobStatus::of(entry, store.time())).filter(JobStatus::is_job)
        })
        .await
    }
}

impl Job {
    /// The job's status. Before its first start, it is idle on this replica's schedule.
    pub async fn status(&self) -> Result<JobStatus> {
        let store = &self.shared().store;
        let mut status = JobStatus::of(&store.entry(&self.0.key).await?, store.time());
        if status.schedule.is_none() {
            status.schedule = Some(self.schedule().to_string());
            status.next_at = self.schedule().after(status.store_time).ok();
        }
        Ok(status)
    }
}

#[cfg(test)]
mod tests;
