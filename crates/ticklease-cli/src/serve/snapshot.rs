//! One reading of the whole namespace.

use axum::body::Bytes;
use ticklease::{Client, Holder, JobState, JobStatus, SemaphoreStatus, Timestamp};
use tokio::sync::OnceCell;

use crate::report::has_failed;

/// The first that applies to a job, which is also the order of the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Health {
    Failing,
    Overdue,
    Missed,
    Paused,
    Running,
    Ok,
}

impl Health {
    pub(super) const ALL: [Self; 6] =
        [Self::Failing, Self::Overdue, Self::Missed, Self::Paused, Self::Running, Self::Ok];

    pub(super) fn of(job: &JobStatus) -> Self {
        match job.state {
            _ if job.problem.is_some() || has_failed(job) => Self::Failing,
            _ if job.overdue_since.is_some() => Self::Overdue,
            _ if job.missed > 0 => Self::Missed,
            JobState::Paused => Self::Paused,
            JobState::Running => Self::Running,
            _ => Self::Ok,
        }
    }

    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Failing => "failing",
            Self::Overdue => "overdue",
            Self::Missed => "missed",
            Self::Paused => "paused",
            Self::Running => "running",
            Self::Ok => "ok",
        }
    }

    pub(super) fn is_trouble(self) -> bool {
        self <= Self::Missed
    }
}

/// A job's place in the list.
pub(super) struct Listed {
    pub(super) health: Health,
    /// Its index among the snapshot's jobs.
    pub(super) index: usize,
    pub(super) lowercase_name: String,
}

pub(super) struct Snapshot {
    /// In byte order of their names.
    pub(super) jobs: Vec<JobStatus>,
    /// The jobs in trouble first.
    pub(super) list: Vec<Listed>,
    pub(super) leases: Vec<Holder>,
    pub(super) semaphores: Vec<SemaphoreStatus>,
    pub(super) store_time: Timestamp,
    /// Made when they are first asked for.
    pub(super) gauges: OnceCell<Bytes>,
    pub(super) json: OnceCell<Bytes>,
}

impl Snapshot {
    pub(super) async fn read(client: &Client) -> ticklease::Result<Self> {
        let jobs = client.jobs("").await?;
        let (leases, semaphores) = (client.holders("").await?, client.semaphores("").await?);
        let listed = |(index, job): (usize, &JobStatus)| Listed {
            health: Health::of(job),
            index,
            lowercase_name: job.name.to_lowercase(),
        };
        let mut list: Vec<Listed> = jobs.iter().enumerate().map(listed).collect();
        list.sort_by_key(|listed| listed.health);
        let (store_time, gauges, json) =
            (client.store_time().await?, OnceCell::new(), OnceCell::new());
        Ok(Self { jobs, list, leases, semaphores, store_time, gauges, json })
    }

    pub(super) fn job(&self, name: &str) -> Option<&JobStatus> {
        self.jobs.get(self.jobs.binary_search_by(|job| job.name.as_str().cmp(name)).ok()?)
    }

    pub(super) fn count(&self, health: Health) -> usize {
        self.list.partition_point(|it| it.health <= health)
            - self.list.partition_point(|it| it.health < health)
    }
}
