//! Jobs in Prometheus's text format, which wants all the samples of a gauge together.

use std::io::{self, Write};

use ticklease::{JobState, JobStatus, Outcome, Timestamp};

use super::spool::Spool;
use crate::output::{is_unsafe, printable};

const STATES: [JobState; 4] =
    [JobState::Running, JobState::Idle, JobState::Paused, JobState::Overdue];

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
    last_success: Gauge,
    next_tick: Gauge,
    failed: Gauge,
    state: Gauge,
}

impl Gauges {
    pub(crate) fn new(namespace: String) -> Self {
        Self {
            namespace,
            last_success: Gauge::new(
                "last_success_timestamp_seconds",
                "When the last successful run ended, or 0.",
            ),
            next_tick: Gauge::new("next_tick_timestamp_seconds", "When the next tick is."),
            failed: Gauge::new(
                "last_run_failed",
                "1 if the last run failed, was abandoned or lost its holder.",
            ),
            state: Gauge::new("state", "1 for the state that the job is in."),
        }
    }

    pub(crate) fn add(&mut self, job: &JobStatus) {
        let labels = labels(&self.namespace, &job.name);
        let succeeded = job.last_success.as_ref().and_then(|run| run.ended);
        self.last_success.add(&labels, Some(succeeded.map_or(0.0, seconds)));
        self.next_tick.add(&labels, job.next_at.map(seconds));
        let failed = match job.last_run.as_ref().map(|run| run.outcome) {
            None | Some(Outcome::Running | Outcome::Success) => Some(0.0),
            Some(Outcome::Failure | Outcome::Abandoned | Outcome::Lost) => Some(1.0),
            // A later release wrote it, and either number could be wrong.
            Some(_) => None,
        };
        self.failed.add(&labels, failed);
        let unlisted = Some(job.state).filter(|state| !STATES.contains(state));
        for state in STATES.into_iter().chain(unlisted) {
            let labels = format!("{labels},state=\"{}\"", state.as_str());
            self.state.add(&labels, Some(f64::from(job.state == state)));
        }
    }

    pub(crate) fn print(self) -> io::Result<()> {
        let mut out = io::stdout().lock();
        for gauge in [self.last_success, self.next_tick, self.failed, self.state] {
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
