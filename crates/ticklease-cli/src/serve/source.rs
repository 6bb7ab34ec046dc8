//! All that the server reads from the store. More readers cause no more reads.

use std::{sync::Arc, time::Duration};

use ticklease::{Client, ElectionOptions, Error, Finding, HistoryEntry, JobStatus, Member, Result};
use tokio::{
    runtime::Handle,
    sync::{Notify, oneshot, watch},
    task::spawn_blocking,
    time::{Instant, timeout},
};

use super::{cache::Cache, snapshot::Snapshot};

/// How many times as long as a reading took the store is then left alone, at the least.
const REST_PER_READING: u32 = 3;

/// Each election's name, and its members with the leader first.
pub(super) type Elections = Arc<[(String, Vec<Member>)]>;

#[derive(Clone)]
pub(super) struct Reading {
    /// The last that succeeded.
    pub(super) snapshot: Arc<Snapshot>,
    /// Why the latest failed.
    pub(super) error: Option<Error>,
}

pub(crate) struct Source {
    pub(super) client: Client,
    pub(super) refresh: Duration,
    reading: watch::Sender<Reading>,
    changed: Notify,
    jobs: Cache<String, Option<JobStatus>>,
    histories: Cache<(String, usize), Arc<[HistoryEntry]>>,
    elections: Cache<(), Elections>,
    findings: Cache<(), Arc<[Finding]>>,
}

/// On a thread of its own, so that pages are served while it parses thousands of records.
async fn read_snapshot(client: &Client) -> Result<Arc<Snapshot>> {
    let (client, runtime) = (client.clone(), Handle::current());
    let (mut sender, snapshot) = oneshot::channel();
    spawn_blocking(move || {
        runtime.block_on(async {
            tokio::select! {
                biased;
                () = sender.closed() => {}
                read = Snapshot::read(&client) => drop(sender.send(read.map(Arc::new))),
            }
        });
    });
    snapshot.await.unwrap_or_else(|_| Err(Error::internal("the reading of the store broke off")))
}

impl Source {
    pub(super) async fn new(client: Client, refresh: Duration) -> Result<Self> {
        let snapshot = read_snapshot(&client).await?;
        Ok(Self {
            client,
            refresh,
            reading: watch::Sender::new(Reading { snapshot, error: None }),
            changed: Notify::new(),
            jobs: Cache::new(refresh),
            histories: Cache::new(refresh),
            elections: Cache::new(refresh),
            findings: Cache::new(refresh),
        })
    }

    /// Never returns.
    pub(crate) async fn keep_fresh(&self) {
        let mut rest = self.refresh;
        loop {
            let _ = timeout(rest, self.changed.notified()).await;
            let (started, mut reading) = (Instant::now(), self.reading());
            match read_snapshot(&self.client).await {
                Ok(snapshot) => {
                    if reading.error.is_some() {
                        tracing::info!("the store answers again");
                    }
                    reading = Reading { snapshot, error: None };
                    rest = self.refresh.max(started.elapsed() * REST_PER_READING);
                }
                Err(error) => {
                    if reading.error.is_none() {
                        tracing::warn!("the store cannot be read: {error}");
                    }
                    (reading.error, rest) = (Some(error), self.refresh);
                }
            }
            self.reading.send_replace(reading);
        }
    }

    pub(super) fn reading(&self) -> Reading {
        self.reading.borrow().clone()
    }

    /// Makes the next reader see what an action has done to `name`.
    pub(super) fn note_change(&self, name: &str) {
        self.jobs.forget(|job| job == name);
        self.histories.forget(|(job, _)| job == name);
        self.elections.forget(|()| true);
        self.changed.notify_one();
    }

    /// While the store is known to be down, nobody waits for a timeout to learn it again.
    pub(super) fn check_up(&self) -> Result<()> {
        self.reading().error.map_or(Ok(()), Err)
    }

    pub(super) async fn job(&self, name: &str) -> Result<Option<JobStatus>> {
        self.check_up()?;
        self.jobs.get(name.into(), self.client.job_status(name)).await
    }

    pub(super) async fn history(&self, name: &str, limit: usize) -> Result<Arc<[HistoryEntry]>> {
        self.check_up()?;
        let read = async { self.client.history(name, limit).await.map(Arc::from) };
        self.histories.get((name.into(), limit), read).await
    }

    pub(super) async fn elections(&self) -> Result<Elections> {
        self.check_up()?;
        let read = async {
            let mut elections = Vec::new();
            for name in self.client.election_names().await? {
                let members =
                    self.client.election(&name, ElectionOptions::new())?.members().await?;
                elections.push((name, members));
            }
            Ok(elections.into())
        };
        self.elections.get((), read).await
    }

    pub(super) async fn findings(&self) -> Result<Arc<[Finding]>> {
        self.findings.get((), async { self.client.doctor().await.map(Arc::from) }).await
    }
}
