//! What a look at a job logs and counts.

use std::sync::atomic::Ordering;

use super::{Job, plan::Plan, rules::Moment};
use crate::{Skip, SkipReason};

impl Job {
    pub(super) fn report_skip(&self, skip: &Skip, moment: Moment) {
        self.shared().store.meter.skipped(skip.reason);
        // A caller may well ask far more often than the job ticks.
        let is_news = |_: &&String| {
            !matches!(skip.reason, SkipReason::AlreadyRan | SkipReason::Limited)
                || self.0.warned_of_repeat.lock().replace(moment.current) != Some(moment.current)
        };
        match skip.hint.as_ref().filter(is_news) {
            Some(hint) => {
                tracing::warn!(target: "ticklease::not_due", job = self.name(), schedule = %self.schedule(), "{hint}")
            }
            None => tracing::debug!(job = self.name(), "skipped: {skip}"),
        }
    }

    pub(super) fn report_missed(&self, plan: &Plan) {
        for gap in &plan.missed {
            self.shared().store.meter.missed(gap.count());
            tracing::warn!(
                target: "ticklease::missed",
                job = self.name(), count = gap.count(), first = %gap.tick(), last = %gap.last_tick(), why = gap.error,
                "ticks were missed; `ticklease trigger` with `--at` and `--until` runs them"
            );
        }
    }

    pub(super) fn warn_of_other_schedule(&self, plan: &Plan) {
        if let Some(stored) = &plan.other_schedule
            && !self.0.warned_of_schedule.swap(true, Ordering::Relaxed)
        {
            tracing::warn!(
                job = self.name(),
                "this replica's schedule is {:?} and the job last ran on {stored:?}; \
                 until all replicas agree, the ticks of both run, and a daily job that \
                 moves to a later hour can run twice that day, or to an earlier one not at all",
                self.schedule().to_string(),
            );
        }
    }
}
