//! A job as the store shows it.

use std::time::Duration;

use serde::Serialize;
use ticklease_core::{Entry, Result, Timestamp};

use super::{Job, Schedule, decide::check_skew};
use crate::{
    Client, Holder, Outcome, Page,
    env::between,
    page::list,
    record::{Claim, Record},
    space::{name_of, user_key},
};

/// A job's state and history.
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
    /// The first tick that no replica claimed, if the job is overdue.
    pub overdue_since: Option<Timestamp>,
    /// Its next tick.
    pub next_at: Option<Timestamp>,
    /// Why no replica can run it: its record is damaged, too new, or ahead of the clock.
    pub problem: Option<String>,
    /// The store's time when this was read.
    pub store_time: Timestamp,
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
    /// The outcome's exact word, also if that is one of a later release's.
    pub outcome_name: String,
    /// The failure's text, up to 2 KiB.
    pub error: Option<String>,
}

/// Who paused a job, and when.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pause {
    /// The owner of the client that paused it.
    pub by: String,
    /// When.
    pub at: Timestamp,
}

impl Run {
    fn of(claim: &Claim, holder: Option<&Holder>) -> Self {
        let recorded = [Outcome::Success, Outcome::Failure, Outcome::Abandoned];
        let outcome = match claim.outcome.as_deref() {
            Some(name) => recorded
                .into_iter()
                .find(|outcome| outcome.as_str() == name)
                .unwrap_or(Outcome::Unknown),
            None if holder.is_some_and(|holder| holder.lease_id.to_string() == claim.lease) => {
                Outcome::Running
            }
            None => Outcome::Lost,
        };
        let Claim { tick, attempt, started, ended, owner, error, trigger, .. } = claim.clone();
        let outcome_name = claim.outcome.clone().unwrap_or_else(|| outcome.as_str().into());
        let forced = trigger == "force";
        Self { tick, attempt, forced, owner, started, ended, outcome, outcome_name, error }
    }

    /// How long it took, if it has ended.
    pub fn duration(&self) -> Option<Duration> {
        self.ended.map(|ended| between(self.started, ended))
    }
}

impl JobStatus {
    fn of(entry: &Entry, now: Timestamp) -> Self {
        let (record, unreadable) =
            Record::of(entry).map_or_else(|e| (Record::default(), Some(e)), |r| (r, None));
        let problem = unreadable.or_else(|| check_skew(&record, now).err());
        let (holder, schedule) =
            (Holder::of(entry), record.schedule.as_ref().and_then(Schedule::from_stored));
        let last_run = record.last.as_ref().map(|claim| Run::of(claim, holder.as_ref()));
        let missed = schedule.as_ref().and_then(|schedule| missed_tick(&record, schedule, now));
        let state = match &last_run {
            Some(run) if run.outcome == Outcome::Running => JobState::Running,
            _ if record.paused.is_some() => JobState::Paused,
            _ if missed.is_some() || problem.is_some() => JobState::Overdue,
            _ => JobState::Idle,
        };
        Self {
            name: name_of(&entry.key).into(),
            schedule: record.schedule.as_ref().map(ToString::to_string),
            state,
            holder,
            last_run,
            last_success: record.last_success.as_ref().map(|claim| Run::of(claim, None)),
            paused: record.paused.map(|pause| Pause { by: pause.by, at: pause.at }),
            overdue_since: missed.filter(|_| state != JobState::Paused),
            next_at: schedule.and_then(|schedule| schedule.after(now).ok()),
            problem: problem.map(|error| error.to_string()),
            store_time: now,
        }
    }

    /// Whether the entry is a job's, and not just a plain lease's.
    fn is_job(&self) -> bool {
        self.schedule.is_some() || self.paused.is_some() || self.problem.is_some()
    }
}

/// The first unclaimed tick, if a replica should have come for it by now.
fn missed_tick(record: &Record, schedule: &Schedule, now: Timestamp) -> Option<Timestamp> {
    let due = match record.last.as_ref().map(|last| last.tick).or(record.since) {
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
