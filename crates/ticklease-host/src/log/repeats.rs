//! Sums up the warnings that one place in the code logs again and again.

use std::{collections::HashMap, time::Duration};

use serde_json::Value;
use tracing::callsite::Identifier;

use super::record::Record;

/// A burst begins with a place's first record, and lasts this long.
const BURST: Duration = Duration::from_secs(1);
/// How many records of a burst are let through.
const SHOWN: usize = 10;
/// How many of those may have one subject, so that a job that fails fast does not hide the others.
const SHOWN_PER_SUBJECT: usize = 3;

#[derive(Default)]
pub(crate) struct Repeats(HashMap<Identifier, Burst>);

struct Burst {
    end: Duration,
    /// The subject of each record that was let through.
    shown: Vec<Option<Value>>,
    left_out: u64,
    last_left_out: Option<Record>,
}

impl Repeats {
    /// Gives the record back, unless it is only counted.
    pub(crate) fn admit(
        &mut self,
        place: Identifier,
        record: Record,
        now: Duration,
    ) -> Option<Record> {
        let new =
            || Burst { end: now + BURST, shown: Vec::new(), left_out: 0, last_left_out: None };
        let burst = self.0.entry(place).or_insert_with(new);
        let subject = record.subject();
        let alike = burst.shown.iter().filter(|shown| **shown == subject).count();
        if burst.shown.len() < SHOWN && alike < SHOWN_PER_SUBJECT {
            burst.shown.push(subject);
            return Some(record);
        }
        burst.left_out += 1;
        burst.last_left_out = Some(record);
        None
    }

    /// When the next sum is due.
    pub(crate) fn due(&self) -> Option<Duration> {
        self.0.values().filter(|burst| burst.left_out > 0).map(|burst| burst.end).min()
    }

    /// Ends the bursts that are over at `now`, and gives their sums.
    pub(crate) fn end(&mut self, now: Duration) -> Vec<Record> {
        let over = self.0.extract_if(|_, burst| burst.end <= now);
        over.filter_map(|(_, burst)| burst.sum()).collect()
    }
}

impl Burst {
    fn sum(self) -> Option<Record> {
        let last = self.last_left_out?;
        Some(match self.left_out {
            1 => last,
            count => last.with_prefix(&format!("{count} more records like this one, the last: ")),
        })
    }
}
