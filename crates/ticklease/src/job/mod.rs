//! Jobs: a key with a schedule, whose ticks are each granted once.

mod claim;
mod claimed;
mod control;
mod decide;
mod options;
mod pace;
mod run;
mod schedule;
mod scheduler;
mod status;
mod tick;

use std::{
    fmt,
    sync::{Arc, atomic::AtomicBool},
};

pub(crate) use claimed::claim_of;
pub use options::JobOptions;
pub use run::Ran;
pub use schedule::Schedule;
pub use scheduler::Scheduler;
pub use status::{JobState, JobStatus, Pause, Run};
pub use tick::Tick;
use ticklease_core::{Key, Result};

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
    rules: decide::Rules,
    lease: LeaseOptions,
    stop_timeouts: StopTimeouts,
    warned_of_schedule: AtomicBool,
}

impl Client {
    /// A job called `name`. Fails with `invalid_argument` if the name or an option is wrong.
    pub fn job(&self, name: &str, options: JobOptions) -> Result<Job> {
        let key = user_key(name)?;
        Ok(Job(Arc::new(Inner {
            client: self.clone(),
            key,
            rules: options.rules(name)?,
            stop_timeouts: StopTimeouts::new(options.grace),
            lease: options.lease,
            warned_of_schedule: AtomicBool::new(false),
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
