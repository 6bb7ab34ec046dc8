use bytes::Bytes;
use jiff::Timestamp;

use crate::{Error, Fence, Key, LeaseId, Version};

/// A key with its holder and its value. An entry with neither is invisible.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The entry's name.
    pub key: Key,
    /// The lease on the key. A backend never returns one that has expired.
    pub holder: Option<Holder>,
    /// What is stored under the key. It outlives every lease.
    pub value: Option<Value>,
    damage: Option<Box<Error>>,
}

impl Entry {
    /// An entry from its parts.
    pub fn new(key: Key, holder: Option<Holder>, value: Option<Value>) -> Self {
        Self { key, holder, value, damage: None }
    }

    pub(crate) fn damaged(key: Key, damage: Error) -> Self {
        Self { damage: Some(Box::new(damage)), ..Self::new(key, None, None) }
    }

    /// Why the entry's holder and value are unknown. Only a page that
    /// [lists damage](crate::Page::lists_damage) has such entries.
    pub fn damage(&self) -> Option<&Error> {
        self.damage.as_deref()
    }

    /// Whether the entry is known to have neither holder nor value.
    pub fn is_empty(&self) -> bool {
        self.holder.is_none() && self.value.is_none() && self.damage.is_none()
    }

    /// Whether the lease `id` holds the key.
    pub fn is_held_by(&self, id: LeaseId) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.id == id)
    }

    /// The value's version, if there is a value.
    pub fn version(&self) -> Option<Version> {
        self.value.as_ref().map(|value| value.version)
    }

    /// The size of the value, as a page's [`max_bytes`](crate::Page::max_bytes) counts it.
    pub fn value_bytes(&self) -> usize {
        self.value.as_ref().map_or(0, |value| value.bytes.len())
    }

    /// The entry without a holder whose lease has expired at `now`.
    #[must_use]
    pub fn at(mut self, now: Timestamp) -> Self {
        self.holder.take_if(|holder| holder.until <= now);
        self
    }
}

/// The lease that holds a key.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Holder {
    /// The lease's id.
    pub id: LeaseId,
    /// The lease's fence.
    pub fence: Fence,
    /// Who took the lease. It is for display, and decides nothing.
    pub owner: String,
    /// What the lease is for. It is for display, and decides nothing.
    pub label: String,
    /// When the lease was granted.
    pub since: Timestamp,
    /// When the lease expires unless it is renewed.
    pub until: Timestamp,
    /// Whether the lease was revoked through this key.
    pub revoked: bool,
    /// Whether the lease ends with its holder's connection, of which no wake-up tells.
    pub tethered: bool,
}

impl Holder {
    /// A holder with no owner or label, neither revoked nor tethered. Set the other fields on it.
    pub fn new(id: LeaseId, fence: Fence, since: Timestamp, until: Timestamp) -> Self {
        let (owner, label) = (String::new(), String::new());
        Self { id, fence, owner, label, since, until, revoked: false, tethered: false }
    }
}

/// Bytes stored under a key.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Value {
    /// The bytes, which mean nothing to the backend. They may be empty.
    pub bytes: Bytes,
    /// The version that the last write drew.
    pub version: Version,
}

impl Value {
    /// A value from its parts.
    pub fn new(bytes: impl Into<Bytes>, version: Version) -> Self {
        Self { bytes: bytes.into(), version }
    }
}
