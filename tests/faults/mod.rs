//! Faults in single calls, storms of faults on real processes, and long churn.

mod calls;
mod churn;
mod cluster;
mod expiry;
mod full_disks;
pub mod history;
mod outage;
mod partitions;
mod sites;
mod storm;
