//! Ends a lease or a permit that another client holds.

use ticklease_core::{Key, Release, Result};

use crate::{
    Client, Holder,
    semaphore::{revoke_permit, split_permit_key},
    space::{user_key, user_prefix},
};

impl Client {
    /// Forbids the renewal of the lease on `key`, and returns its holder, if there is one.
    ///
    /// The holder is told at its next renewal, and the keys free when it releases them or they
    /// expire, so its work never overlaps a successor's.
    ///
    /// If no lease is on `key`, it may be a [permit's key](crate::Permit::key), or the name of a
    /// semaphore that has one holder.
    pub async fn revoke(&self, key: &str) -> Result<Option<Holder>> {
        match self.revoke_lease(key).await? {
            None => revoke_permit(self, key, false).await,
            holder => Ok(holder),
        }
    }

    /// Like [`revoke`](Self::revoke), but frees all the lease's keys at once.
    ///
    /// Until its next renewal the old holder goes on believing in its lease, beside any
    /// successor. Only the fence tells them apart.
    pub async fn force_revoke(&self, key: &str) -> Result<Option<Holder>> {
        let Some(holder) = self.revoke_lease(key).await? else {
            return revoke_permit(self, key, true).await;
        };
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

    async fn revoke_lease(&self, key: &str) -> Result<Option<Holder>> {
        let key = match user_key(key) {
            // A permit's key can be longer than a lease's.
            Err(_) if split_permit_key(key).is_some() => return Ok(None),
            key => key?,
        };
        let holder = self.0.store.call("revoke", |store| store.revoke(&key)).await.result?;
        Ok(holder.map(|holder| Holder::new(&key, holder)))
    }
}
