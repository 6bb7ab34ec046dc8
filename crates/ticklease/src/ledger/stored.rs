//! The JSON values of targets and records.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use ticklease_core::{Condition, Entry, Error, Key, Result, Timestamp, Version, Write};

use crate::codec::{Other, decode, describe, encode, value_of};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct TargetValue {
    /// A write that starts an epoch leaves this out: the epoch is then the value's own version,
    /// which no earlier value of the key can have had. Later writes spell it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) epoch: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) down_since: Option<Timestamp>,
    /// Since when sweeps have found it answering and with no records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) empty_since: Option<Timestamp>,
    /// The place of its last probe among all the ledger's probes.
    #[serde(default)]
    pub(super) turn: u64,
    /// Set by a sweep that is about to drop the mark or the target. A write to any of the
    /// target's records clears it, which stops that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) sealed: bool,
    #[serde(flatten)]
    other: Other,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct RecordValue {
    pub(super) tombstone: bool,
    pub(super) written: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) pins: Vec<PinValue>,
    #[serde(flatten)]
    other: Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct PinValue {
    pub(super) id: String,
    /// The key of its process's lease. Such a key is only ever held once.
    pub(super) anchor: String,
    #[serde(flatten)]
    pub(super) other: Other,
}

/// A value as it was read, or the default if there was none.
#[derive(Debug, Clone)]
pub(super) struct Seen<T> {
    pub(super) key: Key,
    pub(super) version: Option<Version>,
    pub(super) value: T,
}

impl<T: Default + Serialize + DeserializeOwned> Seen<T> {
    fn decode(entry: &Entry) -> Result<Self> {
        let value = value_of(entry)?.map(|value| decode(&entry.key, value)).transpose()?;
        Ok(Self {
            key: entry.key.clone(),
            version: entry.version(),
            value: value.unwrap_or_default(),
        })
    }

    pub(super) fn exists(&self) -> bool {
        self.version.is_some()
    }

    pub(super) fn unchanged(&self) -> Condition {
        Condition::Version(self.key.clone(), self.version)
    }

    pub(super) fn put(&self) -> Result<Write> {
        Ok(Write::put(self.key.clone(), encode(&self.value)?))
    }
}

impl Seen<RecordValue> {
    pub(super) fn record(entry: &Entry) -> Result<Self> {
        Self::decode(entry)
    }

    /// The key of each pin's lease.
    pub(super) fn anchors(&self) -> impl Iterator<Item = Result<Key>> {
        let damaged = |_| Error::damaged(describe(&self.key), "a pin's anchor is not a key");
        self.value.pins.iter().map(move |pin| Key::new(&pin.anchor).map_err(damaged))
    }
}

impl Seen<TargetValue> {
    pub(super) fn target(entry: &Entry) -> Result<Self> {
        let mut seen = Self::decode(entry)?;
        seen.value.epoch = seen.value.epoch.or(seen.version.map(Version::get));
        Ok(seen)
    }
}

/// The entry of `key` among those that a read returned, or an empty one.
pub(super) fn entry_of(key: &Key, entries: &[Entry]) -> Entry {
    entries
        .iter()
        .find(|entry| entry.key == *key)
        .cloned()
        .unwrap_or_else(|| Entry::new(key.clone(), None, None))
}
