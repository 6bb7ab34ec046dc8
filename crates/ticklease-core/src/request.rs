//! What the client asks of a [`Coordinator`](crate::Coordinator).
//!
//! The client keeps every request within [`limits`](crate::limits), and its lists of keys
//! non-empty and free of duplicates.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;

use crate::{Entry, Key, LeaseId, Result, Version};

/// Writes a value if the one in the store is the one expected.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Swap {
    /// The version that must be there, or `None` if there must be no value.
    pub expected: Option<Version>,
    /// The new value.
    pub bytes: Bytes,
}

impl Swap {
    /// A swap from its parts.
    pub fn new(expected: Option<Version>, bytes: impl Into<Bytes>) -> Self {
        Self { expected, bytes: bytes.into() }
    }
}

/// Asks for a lease on some keys.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Acquire {
    /// The new lease's id.
    pub id: LeaseId,
    /// The keys, in the caller's order.
    pub keys: Arc<[Key]>,
    /// How long after the grant the lease expires.
    pub ttl: Duration,
    /// Stored with the holder.
    pub owner: Arc<str>,
    /// Stored with the holder.
    pub label: Arc<str>,
    /// A write to the first key's value, on which the grant depends.
    pub swap: Option<Swap>,
    /// Whether the caller waits for a wake-up if a holder is in the way. A backend for which
    /// wake-ups are costly may send them only for holders that such a request has met.
    pub waiting: bool,
}

impl Acquire {
    /// A request with no owner, label or swap. Set the other fields on it.
    pub fn new(id: LeaseId, keys: impl Into<Arc<[Key]>>, ttl: Duration) -> Self {
        let (owner, label) = (Arc::default(), Arc::default());
        Self { id, keys: keys.into(), ttl, owner, label, swap: None, waiting: false }
    }
}

/// Asks for one lease's expiry to be moved.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Renewal {
    /// The lease's id.
    pub id: LeaseId,
    /// All the lease's keys.
    pub keys: Arc<[Key]>,
    /// How long from now the lease expires.
    pub ttl: Duration,
}

impl Renewal {
    /// A renewal from its parts.
    pub fn new(id: LeaseId, keys: impl Into<Arc<[Key]>>, ttl: Duration) -> Self {
        Self { id, keys: keys.into(), ttl }
    }
}

/// Asks for a lease's keys to be freed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Release {
    /// The lease's id.
    pub id: LeaseId,
    /// All the lease's keys.
    pub keys: Arc<[Key]>,
    /// A write to the first key's value, made only if the lease is held.
    pub swap: Option<Swap>,
}

impl Release {
    /// A request with no swap.
    pub fn new(id: LeaseId, keys: impl Into<Arc<[Key]>>) -> Self {
        Self { id, keys: keys.into(), swap: None }
    }
}

/// Asks for entries.
#[derive(Debug, Clone)]
pub enum Read {
    /// The entries with these keys.
    Keys(Vec<Key>),
    /// The first entries of a range.
    Page(Page),
}

/// The first `limit` visible entries whose keys start with `prefix` and sort after `after`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Page {
    /// Plain text without NUL, never a pattern. It may be empty.
    pub prefix: String,
    /// The last key of the page before.
    pub after: Option<Key>,
    /// At least 1. A shorter page tells the caller that there is no more, unless it has reached
    /// `max_bytes` or lists damage.
    pub limit: usize,
    /// The page may end early once its values have this many bytes. A backend should stop there,
    /// so that large values do not hold up the store.
    pub max_bytes: usize,
    /// Whether an entry that cannot be read may be listed with its [damage](Entry::damage).
    /// Otherwise it fails the read.
    pub lists_damage: bool,
}

impl Page {
    /// A page with no bound in bytes, which fails on damage. Set the other fields on it.
    pub fn new(prefix: impl Into<String>, after: Option<Key>, limit: usize) -> Self {
        Self { prefix: prefix.into(), after, limit, max_bytes: usize::MAX, lists_damage: false }
    }

    /// What the page has for `key`, given the result of decoding its entry.
    pub fn listed(&self, key: Key, decoded: Result<Entry>) -> Result<Entry> {
        match decoded {
            Err(damage) if self.lists_damage => Ok(Entry::damaged(key, damage)),
            decoded => decoded,
        }
    }

    /// Whether `entries`, as the answer to this page, show that the range has no more.
    pub fn is_last(&self, entries: &[Entry]) -> bool {
        entries.len() < self.limit
            && entries.iter().map(Entry::value_bytes).sum::<usize>() < self.max_bytes
            && entries.iter().all(|entry| entry.damage().is_none())
    }

    /// The least text that a key on this page can be.
    pub fn start(&self) -> String {
        match &self.after {
            // Keys hold no NUL, so none lies between `after` and this.
            Some(after) if after.as_str() >= self.prefix.as_str() => {
                format!("{}\u{1}", after.as_str())
            }
            _ => self.prefix.clone(),
        }
    }

    /// Text that sorts after every key with the prefix, and before or at every later key.
    pub fn end(&self) -> String {
        let mut end = self.prefix.clone();
        while let Some(last) = end.pop() {
            if let Some(next) = (last..=char::MAX).nth(1) {
                end.push(next);
                return end;
            }
        }
        std::iter::repeat_n(char::MAX, crate::limits::STORED_KEY_BYTES / 4 + 1).collect()
    }
}

/// What must be true of an entry for a [`Commit`] to apply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Condition {
    /// The key's value has this version, or, for `None`, the key has no value.
    Version(Key, Option<Version>),
    /// This lease holds the key. A revoked lease does until it is released or expires.
    Held(Key, LeaseId),
}

impl Condition {
    /// The key that the condition is about.
    pub fn key(&self) -> &Key {
        match self {
            Self::Version(key, _) | Self::Held(key, _) => key,
        }
    }

    /// Whether the condition is true of `entry`.
    pub fn holds(&self, entry: &Entry) -> bool {
        match self {
            Self::Version(_, version) => entry.version() == *version,
            Self::Held(_, id) => entry.is_held_by(*id),
        }
    }
}

/// A change to one key's value. It leaves the key's holder as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Write {
    /// The key.
    pub key: Key,
    /// The new value, or `None` to delete it.
    pub bytes: Option<Bytes>,
}

impl Write {
    /// Stores `bytes` under `key`.
    pub fn put(key: Key, bytes: impl Into<Bytes>) -> Self {
        Self { key, bytes: Some(bytes.into()) }
    }

    /// Deletes the value of `key`, if it has one.
    pub fn delete(key: Key) -> Self {
        Self { key, bytes: None }
    }
}

/// Asks for writes to be made, all or none.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Commit {
    /// What must hold. A key may have more than one condition.
    pub conditions: Vec<Condition>,
    /// What to change: at least one write, and at most one for a key.
    pub writes: Vec<Write>,
}

impl Commit {
    /// A commit from its parts.
    pub fn new(conditions: Vec<Condition>, writes: Vec<Write>) -> Self {
        Self { conditions, writes }
    }

    /// Every key that the commit names, once, in byte order.
    pub fn keys(&self) -> Vec<Key> {
        let conditions = self.conditions.iter().map(Condition::key);
        crate::key::sorted(conditions.chain(self.writes.iter().map(|write| &write.key)))
    }
}
