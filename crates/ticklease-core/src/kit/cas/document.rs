//! What is stored for one key, and its JSON.

use std::fmt::Display;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::{Entry, Error, Fence, Holder, Key, Result, Value, Version, text::quoted};

const FORMAT: u32 = 1;

/// All that [`Cas`](super::Cas) stores for one key.
#[derive(Debug, Clone, Default)]
pub struct Document {
    /// No fence or version of this key has been greater. It is 0 until the floor has been read.
    pub(super) counter: i64,
    pub(super) holder: Option<Holder>,
    pub(super) value: Option<Value>,
    /// The fields of a later release, which are written back.
    other: Map<String, Json>,
}

#[derive(Serialize, Deserialize)]
struct DocumentJson {
    format: u32,
    counter: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    holder: Option<HolderJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<ValueJson>,
    #[serde(flatten)]
    other: Map<String, Json>,
}

#[derive(Deserialize)]
struct FormatJson {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct HolderJson {
    id: String,
    fence: i64,
    owner: String,
    label: String,
    since: Timestamp,
    until: Timestamp,
    revoked: bool,
}

#[derive(Serialize, Deserialize)]
struct ValueJson {
    version: i64,
    #[serde(flatten)]
    bytes: BytesJson,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum BytesJson {
    Text(String),
    Base64(String),
}

impl Document {
    /// The lease that holds the key, for a store that shows it to people.
    pub fn holder(&self) -> Option<&Holder> {
        self.holder.as_ref()
    }

    /// Whether the key has a value. Such a document is never purged.
    pub fn has_value(&self) -> bool {
        self.value.is_some()
    }

    /// The text to store: one line of JSON.
    pub fn encode(&self) -> Result<String> {
        let json = DocumentJson {
            format: FORMAT,
            counter: self.counter,
            holder: self.holder.as_ref().map(HolderJson::of),
            value: self.value.as_ref().map(ValueJson::of),
            other: self.other.clone(),
        };
        serde_json::to_string(&json)
            .map_err(|cause| Error::internal(format!("cannot encode a document: {cause}")))
    }

    pub(super) fn decode(key: &Key, text: &str) -> Result<Self> {
        let what = || format!("the document of the key {}", quoted(key.as_str()));
        let damaged = |cause: &dyn Display| Error::damaged(what(), cause);
        let DocumentJson { counter, holder, value, other, .. } = match serde_json::from_str(text) {
            Ok(json @ DocumentJson { format: FORMAT, .. }) => json,
            // Another format may have other fields.
            parsed => {
                return Err(match (serde_json::from_str(text), parsed) {
                    (Ok(FormatJson { format: FORMAT }), Err(cause)) | (Err(cause), _) => {
                        damaged(&cause)
                    }
                    (Ok(FormatJson { format }), _) => Error::unknown_format(what(), format, FORMAT),
                });
            }
        };
        if counter != 0 && Fence::new(counter).is_err() {
            return Err(damaged(&"its counter is out of range"));
        }
        let holder = holder.map(|it| it.read().ok_or_else(|| damaged(&"its holder is not valid")));
        let value = value.map(|it| it.read().ok_or_else(|| damaged(&"its value is not valid")));
        Ok(Self { counter, holder: holder.transpose()?, value: value.transpose()?, other })
    }

    pub(super) fn has_expired_holder(&self, now: Timestamp) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.until <= now)
    }

    /// The entry as it is at `now`.
    pub(super) fn entry(&self, key: &Key, now: Timestamp) -> Entry {
        Entry::new(key.clone(), self.holder.clone(), self.value.clone()).at(now)
    }
}

impl HolderJson {
    fn of(holder: &Holder) -> Self {
        let Holder { id, fence, owner, label, since, until, revoked, .. } = holder.clone();
        Self { id: id.to_string(), fence: fence.as_i64(), owner, label, since, until, revoked }
    }

    fn read(self) -> Option<Holder> {
        let (id, fence) = (self.id.parse().ok()?, Fence::new(self.fence).ok()?);
        let mut holder = Holder::new(id, fence, self.since, self.until);
        (holder.owner, holder.label, holder.revoked) = (self.owner, self.label, self.revoked);
        Some(holder)
    }
}

impl ValueJson {
    /// As text, which people can read, unless its escapes would take more room than base64.
    fn of(Value { bytes, version }: &Value) -> Self {
        let added = |byte: &u8| match byte {
            b'"' | b'\\' => 1,
            ..b' ' => 5,
            _ => 0,
        };
        let is_compact = bytes.iter().map(added).sum::<usize>() <= bytes.len() / 3 + 512;
        let bytes = match str::from_utf8(bytes) {
            Ok(text) if is_compact => BytesJson::Text(text.into()),
            _ => BytesJson::Base64(BASE64_STANDARD.encode(bytes)),
        };
        Self { version: version.as_i64(), bytes }
    }

    fn read(self) -> Option<Value> {
        let bytes = match self.bytes {
            BytesJson::Text(text) => text.into_bytes(),
            BytesJson::Base64(text) => BASE64_STANDARD.decode(text).ok()?,
        };
        Some(Value::new(bytes, Version::new(self.version).ok()?))
    }
}
