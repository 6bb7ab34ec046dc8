//! What the oracle reads of the value under a job's or a lease's key.

use std::time::Duration;

use serde::Deserialize;
use ticklease::{Timestamp, parse_duration};
use ticklease_core::Entry;

use crate::setup::Cadence;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Stored {
    pub(super) schedule: Option<Schedule>,
    pub(super) options: Options,
    pub(super) since: Option<Timestamp>,
    pub(super) last: Option<Claim>,
    pub(super) open: Option<Claim>,
    pub(super) paused: Option<Pause>,
    pub(super) checkpoint: Option<String>,
    pub(super) tick_checkpoints: Vec<Checkpoint>,
    pub(super) history: Log,
    pub(super) requests: Requests,
}

impl Stored {
    pub(super) fn of(entry: &Entry) -> Self {
        let parse = |value: &ticklease_core::Value| serde_json::from_slice(&value.bytes).unwrap();
        entry.value.as_ref().map(parse).unwrap_or_default()
    }

    /// The schedule's ticks, however it is spelled.
    pub(super) fn cadence(&self) -> Option<Cadence> {
        let Schedule { every, offset, cron } = self.schedule.as_ref()?;
        let seconds = |text: &Option<String>| Some(parse_duration(text.as_ref()?).ok()?.as_secs());
        let period = seconds(every).or_else(|| cron.as_ref()?[2..3].parse().ok())? as i64;
        Some(Cadence { period, offset: seconds(offset).unwrap_or(0) as i64, is_cron: false })
    }

    pub(super) fn catch_up(&self) -> Option<Duration> {
        self.options.catch_up.as_ref().map(|text| parse_duration(text).unwrap())
    }
}

#[derive(Deserialize)]
pub(super) struct Schedule {
    every: Option<String>,
    offset: Option<String>,
    cron: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Options {
    catch_up: Option<String>,
    pub(super) checkpoint_per_tick: bool,
}

#[derive(Deserialize)]
pub(super) struct Claim {
    pub(super) tick: Timestamp,
    pub(super) lease: String,
    pub(super) trigger: String,
    pub(super) owner: String,
    pub(super) started: Timestamp,
    pub(super) request: Option<String>,
    #[serde(default)]
    pub(super) extra: bool,
}

#[derive(Deserialize)]
pub(super) struct Pause {
    pub(super) until: Option<Timestamp>,
}

#[derive(PartialEq, Deserialize)]
pub(super) struct Checkpoint {
    pub(super) bytes: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Log {
    first: usize,
    pub(super) recent: Vec<Logged>,
}

impl Log {
    /// How many entries there have been.
    pub(super) fn count(&self) -> usize {
        self.first + self.recent.len()
    }

    /// The entries in the record, with their numbers.
    pub(super) fn numbered(&self) -> impl Iterator<Item = (usize, &Logged)> {
        (self.first..).zip(&self.recent)
    }
}

#[derive(Deserialize)]
pub(super) struct Logged {
    /// The tick, or a gap's first, in microseconds.
    pub(super) t: i64,
    /// `None` for a success.
    pub(super) outcome: Option<String>,
    /// A gap's last tick, and how many it has.
    pub(super) gap: Option<(Timestamp, u64)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Requests {
    pub(super) pending: Vec<Request>,
}

#[derive(Deserialize)]
pub(super) struct Request {
    pub(super) id: String,
    ticks: Steps,
}

#[derive(Deserialize)]
struct Steps {
    from: Timestamp,
    unit_us: u64,
    steps: Vec<u64>,
}

impl Request {
    pub(super) fn ticks(&self) -> Vec<Timestamp> {
        let mut tick = self.ticks.from;
        let next = |step: &u64| {
            tick += Duration::from_micros(step * self.ticks.unit_us);
            tick
        };
        self.ticks.steps.iter().map(next).collect()
    }
}
