//! Figures, sent to the `metrics` crate's recorder and kept for [`Client::metrics`](crate::Client::metrics).
//!
//! No label holds a name that a user chose, so the label sets are bounded.

use std::time::Duration;

use ::metrics::{counter, gauge, histogram};
use parking_lot::Mutex;
use serde::Serialize;
use ticklease_core::ErrorKind;

use crate::{Outcome, SkipReason};

/// What one client has counted since it connected.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// Plain leases and permits granted.
    pub lease_grants: u64,
    /// Ticks granted.
    pub tick_grants: u64,
    /// Tries skipped because the job was paused.
    pub skips_paused: u64,
    /// Tries skipped because a key was held.
    pub skips_busy: u64,
    /// Tries skipped because the tick had been claimed.
    pub skips_already_ran: u64,
    /// Tries skipped because no tick was claimable.
    pub skips_not_due: u64,
    /// Ticks that ended in a failure, or were abandoned.
    pub failures: u64,
    /// Leases lost before their release.
    pub losses: u64,
    /// Leases renewed.
    pub renewals: u64,
    /// Store calls that failed or timed out.
    pub store_errors: u64,
    /// How long store calls took.
    pub store_latency: Timing,
    /// How long after their time ticks were granted.
    pub tick_lateness: Timing,
    /// How long runs took, from the claim to the end.
    pub run_duration: Timing,
    /// Ticks that this client found had never run, and no longer could.
    pub missed_ticks: u64,
    /// Ticks that this client's jobs were owed when it last looked at each.
    pub owed_ticks: u64,
    /// Runs that were handed over.
    pub hand_overs: u64,
    /// Tries skipped because the job's limit had no permit free.
    pub skips_limited: u64,
}

/// A summary of durations.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timing {
    /// How many there were.
    pub count: u64,
    /// Their sum.
    pub sum_seconds: f64,
    /// The longest.
    pub max_seconds: f64,
}

impl Timing {
    fn add(&mut self, duration: Duration) {
        self.count += 1;
        self.sum_seconds += duration.as_secs_f64();
        self.max_seconds = self.max_seconds.max(duration.as_secs_f64());
    }
}

#[derive(Default)]
pub(crate) struct Meter(Mutex<Metrics>);

impl Meter {
    pub(crate) fn snapshot(&self) -> Metrics {
        self.0.lock().clone()
    }

    pub(crate) fn lease_granted(&self) {
        counter!("ticklease_grants_total", "kind" => "lease").increment(1);
        self.0.lock().lease_grants += 1;
    }

    pub(crate) fn tick_granted(&self, lateness: Duration) {
        counter!("ticklease_grants_total", "kind" => "tick").increment(1);
        histogram!("ticklease_tick_lateness_seconds").record(lateness);
        let mut metrics = self.0.lock();
        metrics.tick_grants += 1;
        metrics.tick_lateness.add(lateness);
    }

    pub(crate) fn skipped(&self, reason: SkipReason) {
        counter!("ticklease_skips_total", "reason" => reason.as_str()).increment(1);
        let mut metrics = self.0.lock();
        *match reason {
            SkipReason::Paused => &mut metrics.skips_paused,
            SkipReason::Busy => &mut metrics.skips_busy,
            SkipReason::AlreadyRan => &mut metrics.skips_already_ran,
            SkipReason::NotDue => &mut metrics.skips_not_due,
            SkipReason::Limited => &mut metrics.skips_limited,
        } += 1;
    }

    pub(crate) fn failed(&self, outcome: Outcome) {
        counter!("ticklease_failures_total", "outcome" => outcome.as_str()).increment(1);
        self.0.lock().failures += 1;
    }

    pub(crate) fn run_ended(&self, took: Duration) {
        histogram!("ticklease_run_duration_seconds").record(took);
        self.0.lock().run_duration.add(took);
    }

    pub(crate) fn handed_over(&self) {
        counter!("ticklease_hand_overs_total").increment(1);
        self.0.lock().hand_overs += 1;
    }

    pub(crate) fn missed(&self, ticks: u64) {
        counter!("ticklease_missed_ticks_total").increment(ticks);
        self.0.lock().missed_ticks += ticks;
    }

    /// One job's backlog has changed.
    pub(crate) fn backlog_changed(&self, before: u64, after: u64) {
        if before != after {
            gauge!("ticklease_owed_ticks").increment(after as f64 - before as f64);
            let mut metrics = self.0.lock();
            metrics.owed_ticks = metrics.owed_ticks.wrapping_add(after).wrapping_sub(before);
        }
    }

    pub(crate) fn lost(&self) {
        counter!("ticklease_losses_total").increment(1);
        self.0.lock().losses += 1;
    }

    pub(crate) fn renewed(&self) {
        counter!("ticklease_renewals_total").increment(1);
        self.0.lock().renewals += 1;
    }

    pub(crate) fn store_call(
        &self,
        operation: &'static str,
        took: Duration,
        error: Option<ErrorKind>,
    ) {
        histogram!("ticklease_store_latency_seconds", "operation" => operation).record(took);
        if let Some(kind) = error {
            counter!("ticklease_store_errors_total", "operation" => operation, "kind" => kind.as_str()).increment(1);
        }
        let mut metrics = self.0.lock();
        metrics.store_latency.add(took);
        metrics.store_errors += u64::from(error.is_some());
    }
}
