//! Other clients' leases: seeing them and ending them.

use std::fmt;

use ticklease_core::{Entry, Fence, Key, LeaseId, Release, Result, Timestamp};

use crate::{
    Client, Page,
    space::{list, name_of, user_key, user_prefix},
};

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

    fn new(key: &Key, holder: ticklease_core::Holder) -> Self {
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

impl Client {
    /// Who holds each key that starts with `prefix`, in byte order of the keys. A damaged entry
    /// is logged and left out.
    pub async fn holders(&self, prefix: &str) -> Result<Vec<Holder>> {
        Ok(self.holders_page(prefix, None, usize::MAX).await?.items)
    }

    /// Up to `limit` of the [`holders`](Self::holders) whose keys sort after `after`.
    pub async fn holders_page(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page<Holder>> {
        let holder = |entry: &Entry| {
            if let Some(damage) = entry.damage() {
                tracing::warn!(key = name_of(&entry.key), "left out of the holders: {damage}");
            }
            Holder::of(entry)
        };
        list(&self.0.store, prefix, after, limit, holder).await
    }

    /// Forbids the renewal of the lease on `key`, and returns its holder, if there is one.
    ///
    /// The holder is told at its next renewal, and the keys free when it releases them or they
    /// expire, so its work never overlaps a successor's.
    pub async fn revoke(&self, key: &str) -> Result<Option<Holder>> {
        let key = user_key(key)?;
        let holder = self.0.store.call("revoke", |store| store.revoke(&key)).await.result?;
        Ok(holder.map(|holder| Holder::new(&key, holder)))
    }

    /// Like [`revoke`](Self::revoke), but frees all the lease's keys at once.
    ///
    /// Until its next renewal the old holder goes on believing in its lease, beside any
    /// successor. Only the fence tells them apart.
    pub async fn force_revoke(&self, key: &str) -> Result<Option<Holder>> {
        let Some(holder) = self.revoke(key).await? else { return Ok(None) };
        // An entry does not list its lease's other keys, and this is rare enough to search.
        let store = &self.0.store;
        let held = store.scan(&user_prefix("")?, |entry| entry.is_held_by(holder.lease_id)).await?;
        let keys: Vec<Key> = held.into_iter().map(|entry| entry.key).collect();
        if !keys.is_empty() {
            let release = Release::new(holder.lease_id, keys);
            store.call("release", |store| store.release(&release)).await.result?;
        }
        Ok(Some(holder))
    }
}
