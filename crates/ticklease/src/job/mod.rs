//! Jobs: a key with a schedule, whose ticks are each granted once.

mod account;
mod archive;
mod backfill;
mod cause;
mod claim;
mod claimed;
mod control;
mod decide;
mod due;
mod granted;
mod guess;
mod hints;
mod history;
mod limit;
mod notices;
mod options;
mod owed;
mod pace;
mod plan;
mod rules;
mod run;
mod schedule;
mod scheduler;
mod status;
mod tick;
mod trigger;

use std::{
    collections::hash_map::Entry,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

pub use cause::Cause;
pub(crate) use claimed::{Ended, claim_of};
pub use control::PauseOptions;
pub use history::HistoryEntry;
pub use options::JobOptions;
pub use owed::OwedTicks;
pub use pace::TickLoop;
use parking_lot::Mutex;
pub use run::Ran;
pub use schedule::{Dialect, Schedule};
pub use scheduler::Scheduler;
pub use status::{JobState, JobStatus, Pause, Run};
pub use tick::Tick;
use ticklease_core::{Error, Key, Result, Timestamp};
pub use trigger::{LeftOut, TriggerOptions, Triggered};

use crate::{
    Client, LeaseOptions,
    lease::Shared,
    space::{name_of, user_key},
    workers::StopTimeouts,
};

/// A name with a schedule. Making one touches no store; clones share it.
///
/// A plain lease on the same name keeps the job from running, and shares its checkpoint.
#[derive(Clone)]
pub struct Job(Arc<Inner>);

struct Inner {
    client: Client,
    key: Key,
    rules: rules::Rules,
    lease: LeaseOptions,
    limit: Option<limit::Limit>,
    stop_timeouts: StopTimeouts,
    archiver: Arc<archive::Archiver>,
    warned_of_schedule: AtomicBool,
    /// The tick that the last warning of a second try was about.
    warned_of_repeat: Mutex<Option<Timestamp>>,
    /// How many ticks were owed at the last look.
    backlog: AtomicU64,
}

impl Inner {
    fn set_backlog(&self, ticks: u64) {
        self.client
            .0
            .store
            .meter
            .backlog_changed(self.backlog.swap(ticks, Ordering::Relaxed), ticks);
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.set_backlog(0);
        if let Entry::Occupied(mut count) = self.client.0.job_names.lock().entry(self.key.clone()) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
                self.client.0.store.seen.forget(&self.key);
            }
        }
    }
}

impl Client {
    /// A job called `name`. Fails with `invalid_argument` if the name or an option is wrong.
    pub fn job(&self, name: &str, options: JobOptions) -> Result<Job> {
        let (key, mut rules) = (user_key(name)?, options.rules(name)?);
        options.warn_of_schedule(Some(name));
        if self.0.store.env.manual.is_some() {
            // The coming tick would not come while a try waits for it.
            rules.early.limit = Default::default();
        }
        let ttl = options.lease.first_ttl();
        let limit =
            options.limit.map(|(name, permits)| limit::Limit::new(self, &name, permits, ttl));
        let limit = limit.transpose()?;
        *self.0.job_names.lock().entry(key.clone()).or_default() += 1;
        Ok(Job(Arc::new(Inner {
            client: self.clone(),
            key,
            rules,
            limit,
            stop_timeouts: StopTimeouts::new(options.grace),
            lease: options.lease,
            archiver: Arc::default(),
            warned_of_schedule: AtomicBool::new(false),
            warned_of_repeat: Mutex::default(),
            backlog: AtomicU64::new(0),
        })))
    }
}

impl Job {
    /// The job's name, which is its key.
    pub fn name(&self) -> &str {
        name_of(&self.0.key)
    }

    /// The job's schedule.
    pub fn schedule(&self) -> &Schedule {
        &self.0.rules.schedule
    }

    /// The first `count` ticks (up to 100,000) after `after`, or after the store's time as last
    /// seen. This touches no store.
    pub fn ticks(&self, after: Option<Timestamp>, count: usize) -> Result<Vec<Timestamp>> {
        if count > 100_000 {
            return Err(Error::invalid(format!("the count is {count}; the limit is 100000")));
        }
        let after = after.unwrap_or_else(|| self.shared().store.time());
        Ok(self.schedule().ticks_after(after).take(count).collect())
    }

    fn shared(&self) -> &Arc<Shared> {
        &self.0.client.0
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("name", &self.name())
            .field("schedule", self.schedule())
            .finish()
    }
}
