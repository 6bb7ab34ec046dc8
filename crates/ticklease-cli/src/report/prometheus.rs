//! Jobs in Prometheus's text format.

use std::fmt::Write;

use ticklease::{JobState, JobStatus, Outcome, Timestamp};

use crate::output::printable;

pub(crate) fn prometheus(namespace: &str, jobs: &[JobStatus]) -> String {
    let mut text = String::new();
    // The label is `name`, because Prometheus itself sets `job`.
    let mut gauge =
        |metric: &str, help: &str, samples: &dyn Fn(&JobStatus) -> Vec<(String, f64)>| {
            let _ = writeln!(
                text,
                "# HELP ticklease_job_{metric} {help}\n# TYPE ticklease_job_{metric} gauge"
            );
            for job in jobs {
                for (labels, value) in samples(job) {
                    let _ = writeln!(
                        text,
                        "ticklease_job_{metric}{{namespace={},name={}{labels}}} {value}",
                        quote(namespace),
                        quote(&job.name)
                    );
                }
            }
        };
    gauge("last_success_timestamp_seconds", "When the last successful run ended, or 0.", &|job| {
        vec![(
            String::new(),
            job.last_success.as_ref().and_then(|run| run.ended).map_or(0.0, seconds),
        )]
    });
    gauge("next_tick_timestamp_seconds", "When the next tick is.", &|job| {
        job.next_at.map(|next| (String::new(), seconds(next))).into_iter().collect()
    });
    gauge(
        "last_run_failed",
        "1 if the last run failed, was abandoned or lost its holder.",
        &|job| {
            let failed =
                |outcome| matches!(outcome, Outcome::Failure | Outcome::Abandoned | Outcome::Lost);
            vec![(
                String::new(),
                f64::from(job.last_run.as_ref().is_some_and(|run| failed(run.outcome))),
            )]
        },
    );
    gauge("state", "1 for the state that the job is in.", &|job| {
        let states = [JobState::Running, JobState::Idle, JobState::Paused, JobState::Overdue];
        states
            .map(|state| (format!(",state=\"{}\"", state.as_str()), f64::from(job.state == state)))
            .into()
    });
    text
}

fn seconds(time: Timestamp) -> f64 {
    time.as_millisecond() as f64 / 1000.0
}

fn quote(text: &str) -> String {
    format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\""))
}
