//! Faults in single calls, storms of faults on real processes, and long churn.

mod calls;
mod churn;
pub mod history;
mod outage;
mod sites;
mod storm;
