//! Run a periodic job once per tick across a service's replicas, on the database that the
//! service already has.
//!
//! Every replica calls [`Job::try_run`] from its own timer, or leaves the timer to
//! [`Job::start`]. One of them wins each tick, and its work is cancelled if it stops being the
//! winner.
//!
//! ```
//! use std::time::Duration;
//! use ticklease::{JobOptions, Ran};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> ticklease::Result<()> {
//! // With the `postgres` feature: "postgres://db/app".
//! let client = ticklease::connect("memory://", "billing").await?;
//! let job = client.job("cleanup", JobOptions::every(Duration::from_secs(1)))?;
//!
//! let ran = job.try_run(|tick| async move {
//!     println!("cleaning up for {}", tick.at());
//!     Ok::<_, std::io::Error>(())
//! });
//! assert!(matches!(ran.await?, Ran::Succeeded(())));
//! client.close().await
//! # }
//! ```
//!
//! [`Client::try_acquire`] and [`Client::acquire`] give plain [`Lease`]s. A [`Scheduler`] runs
//! thousands of jobs, a [`Semaphore`] limits how many run at once, an [`Election`] keeps one leader,
//! and a [`Ledger`] sweeps records.
//!
//! Each backend is a Cargo feature of its name. All calls need a tokio runtime with its timer
//! and I/O enabled. Leases are renewed on a thread of the library's, however busy that runtime is.

mod backends;
mod background;
mod bell;
mod builder;
mod capabilities;
mod client;
mod codec;
mod doctor;
mod election;
mod env;
#[cfg(test)]
mod fixtures;
mod holder;
mod job;
mod lease;
mod ledger;
mod metrics;
mod namespace;
mod opener;
mod outcome;
mod page;
mod record;
mod renewal_runtime;
mod revoke;
mod seen;
mod semaphore;
mod singletons;
mod skip;
mod space;
mod store;
mod token;
mod update;
mod work;
mod workers;

pub use ticklease_core::{
    Clock, Error, ErrorKind, Fence, Finding, LeaseId, Registry, Result, Severity, SqlConnection,
    SqlError, SqlPool, SystemClock, Timestamp, VirtualClock, format_duration, parse_duration,
};

/// The bounds on what a caller may ask for.
pub mod limits {
    pub use ticklease_core::limits::{
        CHECKPOINT_BYTES, KEY_BYTES, KEYS_PER_LEASE, MAX_NUMBER, MAX_TTL, MIN_TTL, NAMESPACE_BYTES,
        TEXT_BYTES,
    };
}
pub use ticklease_memory::Memory;

pub use backends::{IntoSqlPool, registry, schema};
pub use builder::{ClientBuilder, connect, connect_pool};
pub use client::Client;
pub use election::{Election, ElectionOptions, Member};
pub use env::Entropy;
pub use holder::Holder;
pub use job::{
    Cause, Dialect, HistoryEntry, Job, JobOptions, JobState, JobStatus, LeftOut, Pause,
    PauseOptions, Ran, Run, Schedule, Scheduler, Tick, TriggerOptions, Triggered,
};
#[doc(hidden)]
pub use job::{OwedTicks, TickLoop};
pub use lease::{IntoKeys, Lease, LeaseOptions};
pub use ledger::{
    Admission, Ledger, LedgerOptions, LedgerRecord, LedgerTarget, Pin, SweepOptions, SweepOutcome,
    SweepReport, Verdict,
};
pub use metrics::{Metrics, Timing};
pub use outcome::Outcome;
pub use page::Page;
pub use semaphore::{Permit, Semaphore, SemaphoreStatus};
pub use skip::{Attempt, Skip, SkipReason};
pub use work::Running;
