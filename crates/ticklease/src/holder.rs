use std::fmt;

use ticklease_core::{Entry, Fence, Key, LeaseId, Timestamp};

use crate::space::name_of;

/// A lease as the store shows it on one key.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Holder {
    /// The key.
    pub key: String,
    /// The lease's id, the same on all its keys.
    pub lease_id: LeaseId,
    /// The client that took it.
    pub owner: String,
    /// What it is for. May be empty.
    pub label: String,
    /// Its fence.
    pub fence: Fence,
    /// When it was granted.
    pub since: Timestamp,
    /// When it expires unless it is renewed.
    pub until: Timestamp,
    /// Whether it was revoked through this key.
    pub revoked: bool,
}

impl Holder {
    pub(crate) fn of(entry: &Entry) -> Option<Self> {
        entry.holder.clone().map(|holder| Self::new(&entry.key, holder))
    }

    pub(crate) fn new(key: &Key, holder: ticklease_core::Holder) -> Self {
        let ticklease_core::Holder { id, fence, owner, label, since, until, revoked, .. } = holder;
        Self { key: name_of(key).into(), lease_id: id, owner, label, fence, since, until, revoked }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is held by {:?}", self.key, self.owner)?;
        if !self.label.is_empty() {
            write!(f, " for {:?}", self.label)?;
        }
        write!(f, " since {:.0}", self.since)
    }
}
