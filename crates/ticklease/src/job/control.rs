//! What an operator does to a job. All of it works by name, without the schedule.

use std::time::Duration;

use ticklease_core::{
    Error, Key, Result,
    kit::{check_name, later},
    limits,
};

use super::{
    Job,
    account::{View, give_up, rearm},
    archive::delete_blocks,
    decide::MAX_SKEW,
};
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
    mut change: impl FnMut(&mut Record),
) -> Result<()> {
    update(store, key, |entry| {
        let before = Record::of(entry)?;
        let mut record = before.clone();
        change(&mut record);
        (record != before).then(|| record.write(key)).transpose()
    })
    .await
}

/// Why a job is paused, and for how long.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct PauseOptions {
    reason: Option<String>,
    duration: Option<Duration>,
}

impl PauseOptions {
    /// A pause with no reason, until the job is resumed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Text of up to 1 KiB, which the job's status shows.
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into()).filter(|reason| !reason.is_empty());
        self
    }

    /// Ends the pause after this long.
    pub fn duration(mut self, duration: Duration) -> Self {
        self.duration = Some(duration);
        self
    }
}

impl Client {
    /// Stops every replica from starting the job's ticks. A running tick goes on, and a
    /// [trigger](Self::trigger) is still served. The job need not have run yet.
    pub async fn pause(&self, job: &str) -> Result<()> {
        self.pause_with(job, &PauseOptions::new()).await
    }

    /// Like [`pause`](Self::pause), with a reason or an end. It replaces an earlier pause.
    pub async fn pause_with(&self, job: &str, options: &PauseOptions) -> Result<()> {
        options
            .reason
            .iter()
            .try_for_each(|reason| check_name("reason", reason, limits::TEXT_BYTES))?;
        if options.duration.is_some_and(|duration| duration.is_zero()) {
            return Err(Error::invalid(
                "the pause's duration is 0; leave it out for a pause with no end",
            ));
        }
        let mut first_try = None;
        self.update(job, |record| {
            let at = *first_try.get_or_insert_with(|| self.0.store.time());
            let (reason, until) =
                (options.reason.clone(), options.duration.map(|duration| later(at, duration)));
            if record
                .paused
                .as_ref()
                .is_none_or(|pause| (&pause.reason, pause.until) != (&reason, until))
            {
                record.paused = Some(StoredPause {
                    by: self.owner().into(),
                    at,
                    reason,
                    until,
                    other: Default::default(),
                });
            }
        })
        .await
    }

    /// Lifts a pause. The current tick then runs, if it is unclaimed and not too old. With
    /// [`catch_up`](crate::JobOptions::catch_up), so do all the ticks that are owed.
    pub async fn resume(&self, job: &str) -> Result<()> {
        self.update(job, |record| record.paused = None).await
    }

    /// Like [`resume`](Self::resume), but gives up the ticks that are owed, and their retries. The
    /// history shows them as missed. A run that was handed over still goes on.
    pub async fn resume_skipping(&self, job: &str) -> Result<()> {
        let mut first_try = None;
        self.update_view(job, |view| {
            let now = *first_try.get_or_insert_with(|| self.0.store.time());
            view.pass_missed();
            view.record.paused = None;
            if let Some((rules, _)) = &view.rules {
                give_up(&mut view.record, Some(&rules.schedule), now, "skipped on resuming");
            }
        })
        .await
    }

    /// Clears the job's last claim, so that **the current tick can run again**, if it is not too
    /// old. With [`catch_up`](crate::JobOptions::catch_up), that claim's tick is owed again. This
    /// is the cure for `clock_skew`. The pause, the checkpoint, the last success and the history stay.
    pub async fn forget(&self, job: &str) -> Result<()> {
        // Only the claim first seen. A retry would otherwise also clear that of the repeated run.
        let mut seen = None;
        self.update_view(job, |View { record, rules }| {
            let claim = record.last.as_ref().map(|last| last.lease.clone());
            if *seen.get_or_insert_with(|| claim.clone()) != claim {
                return;
            }
            match rules.as_ref().filter(|(rules, _)| !rules.schedule.is_never()) {
                Some((rules, moment)) => {
                    let claimed = record.last.as_ref().map(|last| last.tick).or(record.rearmed);
                    // A replica whose clock is a little ahead may have claimed the coming tick.
                    let reach = moment.next.min(later(moment.now, MAX_SKEW));
                    let claimed = claimed.filter(|tick| *tick <= reach);
                    let current = moment.current.max(claimed.unwrap_or(moment.current));
                    let owed = claimed.filter(|tick| {
                        rules.policy.catch_up.is_some() && record.floor < Some(*tick)
                    });
                    rearm(record, owed.unwrap_or(current), current);
                }
                None => {
                    (record.last, record.since, record.floor) = (None, None, None);
                    (record.cursor, record.passed_from) = (None, None);
                }
            }
        })
        .await
    }

    /// Deletes all that is stored of a job that no replica runs any more, with its checkpoints,
    /// history and requests.
    pub async fn delete_job(&self, job: &str) -> Result<()> {
        self.update(job, |record| *record = Record::default()).await?;
        delete_blocks(&self.0.store, &user_key(job)?).await
    }

    async fn update(&self, job: &str, change: impl FnMut(&mut Record)) -> Result<()> {
        update_record(&self.0.store, &user_key(job)?, change).await
    }

    /// Like [`update`](Self::update), on a record that is up to date.
    async fn update_view(&self, job: &str, mut change: impl FnMut(&mut View)) -> Result<()> {
        let (store, key) = (&self.0.store, user_key(job)?);
        update(store, &key, |entry| {
            let mut view = View::reconciled(entry, store.time())?;
            change(&mut view);
            (view.record != Record::of(entry)?).then(|| view.record.write(&key)).transpose()
        })
        .await
    }
}

impl Job {
    /// Does [`Client::pause`] for this job.
    pub async fn pause(&self) -> Result<()> {
        self.0.client.pause(self.name()).await
    }

    /// Does [`Client::pause_with`] for this job.
    pub async fn pause_with(&self, options: &PauseOptions) -> Result<()> {
        self.0.client.pause_with(self.name(), options).await
    }

    /// Does [`Client::resume_skipping`] for this job.
    pub async fn resume_skipping(&self) -> Result<()> {
        self.0.client.resume_skipping(self.name()).await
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
