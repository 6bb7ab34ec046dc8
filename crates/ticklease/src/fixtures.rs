//! Times, records and entries for the unit tests, written as they are stored.

use std::time::Duration;

use serde_json::{Value as Json, json};
use ticklease_core::{Entry, Key, Timestamp, Value, Version};

pub(crate) fn s(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A time of day, such as `10:00:30`, on one fixed day.
pub(crate) fn at(time: &str) -> Timestamp {
    format!("2030-01-01T{time}Z").parse().unwrap()
}

/// A loop's claim of `tick`. With an outcome, it ended a second after the tick.
pub(crate) fn claim(tick: &str, attempt: u32, outcome: Option<&str>) -> Json {
    json!({
        "tick": at(tick), "attempt": attempt, "trigger": "loop", "lease": "1".repeat(32),
        "owner": "a", "started": at(tick), "ended": outcome.map(|_| at(tick) + s(1)),
        "outcome": outcome,
    })
}

/// `object` with one more field.
pub(crate) fn with(mut object: Json, field: &str, value: impl serde::Serialize) -> Json {
    object[field] = json!(value);
    object
}

/// The entry of a job with no holder, and with `text` as its value.
pub(crate) fn entry(text: impl ToString) -> Entry {
    let value = Value::new(text.to_string().into_bytes(), Version::new(1).unwrap());
    Entry::new(Key::new("k:job").unwrap(), None, Some(value))
}
