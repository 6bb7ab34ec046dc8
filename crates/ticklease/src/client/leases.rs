//! Plain leases: taking them, and seeing and ending those of others.

use std::time::Duration;

use ticklease_core::{Entry, Key, Release, Result};

use crate::{
    Attempt, Client, Holder, IntoKeys, Lease, LeaseOptions, Page,
    lease::{Answer, acquire, busy, lease_keys, try_keys},
    page::list,
    space::{name_of, user_key, user_prefix},
};

impl Client {
    /// Takes a lease on all the keys (1 to 64) if none is held, and otherwise skips as `busy`.
    ///
    /// Leases are not re-entrant: a key that this client holds is busy for it too. If the call
    /// is cancelled or fails, whatever the store granted is released in the background.
    pub async fn try_acquire(
        &self,
        keys: impl IntoKeys,
        options: &LeaseOptions,
    ) -> Result<Attempt<Lease>> {
        let keys = lease_keys(&keys)?;
        options.check()?;
        Ok(match try_keys(&self.0, &keys, options, false).await? {
            Answer::Granted(lease) => Attempt::Granted(lease),
            Answer::Refused(entry) => Attempt::Skipped(busy(&self.0, &entry)),
        })
    }

    /// Takes a lease on all the keys, waiting up to `wait` for them, or for ever with `None`.
    ///
    /// Store errors are retried while the wait lasts. Waiters are not served in order across
    /// clients. Dropping the future ends the wait and leaks no grant.
    ///
    /// # Errors
    ///
    /// `busy`, naming the holder, if the wait ran out.
    pub async fn acquire(
        &self,
        keys: impl IntoKeys,
        wait: Option<Duration>,
        options: &LeaseOptions,
    ) -> Result<Lease> {
        let keys = lease_keys(&keys)?;
        options.check()?;
        acquire(&self.0, &keys, wait, options).await
    }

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
