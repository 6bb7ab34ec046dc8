//! Plain leases: taking them, and seeing those of others.

use std::time::Duration;

use ticklease_core::{Entry, Result};

use crate::{
    Attempt, Client, Holder, IntoKeys, Lease, LeaseOptions, Page,
    lease::{Answer, acquire, busy, lease_keys, try_keys},
    page::list,
    space::name_of,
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
    /// clients, as those of a [`Semaphore`](crate::Semaphore) are. Dropping the future ends the
    /// wait and leaks no grant.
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
}
