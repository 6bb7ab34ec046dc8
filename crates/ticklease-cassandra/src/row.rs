//! An entry as the table has it.

use std::{collections::BTreeMap, fmt::Display};

use scylla::value::CqlTimestamp;
use serde::{Deserialize, Serialize};
use ticklease_core::{
    Bytes, Entry, Error, Fence, Holder, Key, Result, Timestamp, Value, Version,
    kit::{from_micros, quoted},
};

pub(crate) const FORMAT: u32 = 1;
/// The key of the row whose `version` is the namespace's last number. No entry's key is empty.
pub(crate) const COUNTER: &str = "";

pub(crate) type Columns =
    (String, Option<i32>, Option<String>, Option<CqlTimestamp>, Option<i64>, Option<Bytes>);

/// A row as it was read. One that does not exist has only nulls.
#[derive(Debug, Clone, Default)]
pub(crate) struct Row {
    format: Option<i32>,
    pub(crate) holder: Option<String>,
    pub(crate) until: Option<CqlTimestamp>,
    pub(crate) version: Option<i64>,
    pub(crate) value: Option<Bytes>,
}

/// The column `holder`. It is one cell, so that a lease which ends leaves few tombstones.
#[derive(Serialize, Deserialize)]
struct StoredHolder {
    id: String,
    fence: i64,
    owner: String,
    label: String,
    since_ms: i64,
    revoked: bool,
}

impl Row {
    pub(crate) fn keyed((key, format, holder, until, version, value): Columns) -> (String, Self) {
        (key, Self { format, holder, until, version, value })
    }

    /// The entry, with its holder even if that has expired.
    pub(crate) fn entry(&self, key: &Key) -> Result<Entry> {
        let damaged = |cause: &dyn Display| {
            Error::damaged(format_args!("the entry {}", quoted(key.as_str())), cause)
        };
        let holder = match (&self.holder, self.until) {
            (Some(text), Some(until)) => {
                let stored = serde_json::from_str(text).map_err(|cause| damaged(&cause))?;
                Some(holder(stored, until).map_err(|cause| damaged(&cause))?)
            }
            (None, None) => None,
            _ => return Err(damaged(&"it has only one of holder and until")),
        };
        let value = match (&self.value, self.version) {
            (Some(bytes), Some(version)) => {
                let version = Version::new(version).map_err(|cause| damaged(&cause))?;
                Some(Value::new(bytes.clone(), version))
            }
            (None, None) => None,
            _ => return Err(damaged(&"it has only one of value and version")),
        };
        Ok(Entry::new(key.clone(), holder, value))
    }
}

fn holder(stored: StoredHolder, until: CqlTimestamp) -> Result<Holder> {
    let (since, until) = (from_millis(stored.since_ms)?, from_millis(until.0)?);
    let mut holder = Holder::new(stored.id.parse()?, Fence::new(stored.fence)?, since, until);
    (holder.owner, holder.label, holder.revoked) = (stored.owner, stored.label, stored.revoked);
    Ok(holder)
}

/// The columns `holder` and `until`.
pub(crate) fn holder_columns(holder: &Holder) -> Result<(String, CqlTimestamp)> {
    let stored = StoredHolder {
        id: holder.id.to_string(),
        fence: holder.fence.as_i64(),
        owner: holder.owner.clone(),
        label: holder.label.clone(),
        since_ms: holder.since.as_millisecond(),
        revoked: holder.revoked,
    };
    let text =
        serde_json::to_string(&stored).map_err(|cause| Error::internal(cause.to_string()))?;
    Ok((text, CqlTimestamp(holder.until.as_millisecond())))
}

pub(crate) fn from_millis(millis: i64) -> Result<Timestamp> {
    from_micros(millis.saturating_mul(1000))
}

/// Some rows as they were at one moment, and the time just before it. A time from after the read
/// would show a lease as expired that was renewed in between.
pub(crate) struct Snapshot {
    pub(crate) now: Timestamp,
    rows: BTreeMap<String, Row>,
}

impl Snapshot {
    pub(crate) fn new(now: Timestamp, rows: Vec<(String, Row)>) -> Result<Self> {
        let snapshot = Self { now, rows: rows.into_iter().collect() };
        match snapshot.row(COUNTER).format {
            Some(found) if found != FORMAT.cast_signed() => {
                Err(Error::unknown_format("the namespace", found, FORMAT))
            }
            _ => Ok(snapshot),
        }
    }

    pub(crate) fn row(&self, key: &str) -> Row {
        self.rows.get(key).cloned().unwrap_or_default()
    }

    /// The visible entry, which may be empty.
    pub(crate) fn entry(&self, key: &Key) -> Result<Entry> {
        Ok(self.row(key.as_str()).entry(key)?.at(self.now))
    }

    /// The last fence or version that was drawn in the namespace.
    pub(crate) fn counter(&self) -> Option<i64> {
        self.row(COUNTER).version
    }
}
