//! What an operator does to a job. All of it works by name, without the schedule.

use std::sync::OnceLock;

use ticklease_core::{Key, Result};

use super::Job;
use crate::{
    Client,
    record::{Record, StoredPause},
    space::user_key,
    store::Store,
    update::update,
};

/// Changes the record under `key`. Nothing is written if nothing changed.
pub(super) async fn update_record(
    store: &Store,
    key: &Key,
    change: impl Fn(&mut Record),
) -> Result<()> {
    update(store, key, |entry| {
        let before = Record::of(entry)?;
        let mut record = before.clone();
        change(&mut record);
        (record != before).then(|| record.write(key)).transpose()
    })
    .await
}

impl Client {
    /// Stops every replica from starting the job's ticks. A running tick goes on. The job need
    /// not have run yet.
    pub async fn pause(&self, job: &str) -> Result<()> {
        let pause = || StoredPause {
            by: self.owner().into(),
            at: self.0.store.time(),
            other: Default::default(),
        };
        self.update(job, |record| _ = record.paused.get_or_insert_with(pause)).await
    }

    /// Lifts a pause. The current tick then runs, if it is unclaimed and not too old.
    pub async fn resume(&self, job: &str) -> Result<()> {
        self.update(job, |record| record.paused = None).await
    }

    /// Clears the job's last claim, so that **the current tick can run again**. This is the cure
    /// for `clock_skew`. The pause, the checkpoint and the last success stay.
    pub async fn forget(&self, job: &str) -> Result<()> {
        // Only the claim first seen. A retry would otherwise also clear that of the repeated run.
        let seen = OnceLock::new();
        let forget = |record: &mut Record| {
            let claim = record.last.as_ref().map(|last| last.lease.clone());
            if *seen.get_or_init(|| claim.clone()) == claim {
                (record.last, record.since) = (None, None);
            }
        };
        self.update(job, forget).await
    }

    /// Deletes all that is stored of a job that no replica runs any more, checkpoint included.
    pub async fn delete_job(&self, job: &str) -> Result<()> {
        self.update(job, |record| *record = Record::default()).await
    }

    async fn update(&self, job: &str, change: impl Fn(&mut Record)) -> Result<()> {
        update_record(&self.0.store, &user_key(job)?, change).await
    }
}

impl Job {
    /// Does [`Client::pause`] for this job.
    pub async fn pause(&self) -> Result<()> {
        self.0.client.pause(self.name()).await
    }

    /// Does [`Client::resume`] for this job.
    pub async fn resume(&self) -> Result<()> {
        self.0.client.resume(self.name()).await
    }

    /// Does [`Client::forget`] for this job.
    pub async fn forget(&self) -> Result<()> {
        self.0.client.forget(self.name()).await
    }
}
