//! Jobs in Prometheus's text format, which wants all the samples of a gauge together.

use std::io::{self, Write};

use ticklease::{JobState, JobStatus, Outcome, Timestamp};

use super::{is_handed_over, spool::Spool};
use crate::output::{is_unsafe, printable};

const STATES: [JobState; 4] =
    [JobState::Running, JobState::Idle, JobState::Paused, JobState::Overdue];

/// A gauge's name, its help, and its value for a job, if the job has one.
type PerJob = (&'static str, &'static str, fn(&JobStatus) -> Option<f64>);

const PER_JOB: [PerJob; 9] = [
    ("last_success_timestamp_seconds", "When the last successful run ended, or 0.", |job| {
        Some(job.last_success.as_ref().and_then(|run| run.ended).map_or(0.0, seconds))
    }),
    ("next_tick_timestamp_seconds", "When the next tick is.", |job| job.next_at.map(seconds)),
    ("last_run_failed", "1 if the last run failed, was abandoned or lost its holder.", failed),
    ("handed_over", "1 if the last run was handed over, and waits for a replica.", |job| {
        Some(job.last_run.as_ref().is_some_and(is_handed_over).into())
    }),
    ("owed_ticks", "How many ticks have had no attempt and can still have one.", |job| {
        Some(job.owed as f64)
    }),
    ("requested_runs", "How many runs were requested and have not ended.", |job| {
        Some(job.requested as f64)
    }),
    ("missed_ticks", "How many ticks of the latest gap were missed and not run since.", |job| {
        Some(job.missed as f64)
    }),
    ("retry_timestamp_seconds", "When a failed tick's next attempt may start.", |job| {
        job.retry_at.map(seconds)
    }),
    ("pause_end_timestamp_seconds", "When the pause ends by itself.", |job| {
        job.paused.as_ref()?.until.map(seconds)
    }),
];

fn failed(job: &JobStatus) -> Option<f64> {
    match job.last_run.as_ref().filter(|run| !is_handed_over(run)).map(|run| run.outcome) {
        None | Some(Outcome::Running | Outcome::Success) => Some(0.0),
        Some(Outcome::Failure | Outcome::Abandoned | Outcome::Lost) => Some(1.0),
        // A later release wrote it, and either number could be wrong.
        Some(_) => None,
    }
}

/// Whether the last run failed, was abandoned or lost its holder.
pub(crate) fn has_failed(job: &JobStatus) -> bool {
    failed(job).is_some_and(|failed| failed > 0.0)
}

struct Gauge {
    name: &'static str,
    lines: Spool,
}

impl Gauge {
    fn new(name: &'static str, help: &str) -> Self {
        let mut lines = Spool::default();
        lines.push_line(&format!("# HELP ticklease_job_{name} {help}"));
        lines.push_line(&format!("# TYPE ticklease_job_{name} gauge"));
        Self { name, lines }
    }

    fn add(&mut self, labels: &str, value: Option<f64>) {
        if let Some(value) = value {
            self.lines.push_line(&format!("ticklease_job_{}{{{labels}}} {value}", self.name));
        }
    }
}

pub(crate) struct Gauges {
    namespace: String,
    per_job: [Gauge; PER_JOB.len()],
    state: Gauge,
}

impl Gauges {
    pub(crate) fn new(namespace: String) -> Self {
        Self {
            namespace,
            per_job: PER_JOB.map(|(name, help, _)| Gauge::new(name, help)),
            state: Gauge::new("state", "1 for the state that the job is in."),
        }
    }

    pub(crate) fn add(&mut self, job: &JobStatus) {
        let labels = labels(&self.namespace, &job.name);
        for (gauge, (.., value)) in self.per_job.iter_mut().zip(PER_JOB) {
            gauge.add(&labels, value(job));
        }
        let unlisted = Some(job.state).filter(|state| !STATES.contains(state));
        for state in STATES.into_iter().chain(unlisted) {
            let labels = format!("{labels},state=\"{}\"", state.as_str());
            self.state.add(&labels, Some(f64::from(job.state == state)));
        }
    }

    pub(crate) fn write(self, mut out: impl Write) -> io::Result<()> {
        for gauge in self.per_job.into_iter().chain([self.state]) {
            io::copy(&mut gauge.lines.into_reader(), &mut out)?;
        }
        out.flush()
    }
}

fn seconds(time: Timestamp) -> f64 {
    time.as_millisecond() as f64 / 1000.0
}

/// Different for any two jobs. The label is `name`, because Prometheus itself sets `job`.
fn labels(namespace: &str, name: &str) -> String {
    // Of the unsafe characters, the format can escape only a newline. The others are spelled out
    // in the value, and a label tells that from a name that really has such a spelling.
    let is_spelled_out =
        [namespace, name].iter().any(|text| text.contains(|c| c != '\n' && is_unsafe(c)));
    let [namespace, name] = [namespace, name].map(|text| {
        let value =
            if is_spelled_out { printable(&text.replace('\\', r"\\")) } else { text.into() };
        value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
    });
    let mark = if is_spelled_out { ",escaped=\"true\"" } else { "" };
    format!("namespace=\"{namespace}\",name=\"{name}\"{mark}")
}
