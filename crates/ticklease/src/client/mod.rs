//! The client, and its calls on plain leases. Jobs, elections and ledgers add theirs.

mod leases;

use std::{fmt, sync::Arc, time::Duration};

use futures_util::future::join_all;
use ticklease_core::{Error, ErrorKind, Result};

use crate::{Metrics, lease::Shared};

/// A connection to one namespace of one store. Make one for the process; clones share it.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

impl Client {
    /// The store's URL, without credentials or options, or `the service's pool`.
    pub fn store(&self) -> &str {
        &self.0.store.description
    }

    /// The client's namespace.
    pub fn namespace(&self) -> &str {
        self.0.namespace.as_str()
    }

    /// The name under which the client holds leases.
    pub fn owner(&self) -> &str {
        &self.0.owner
    }

    /// What the client has counted so far.
    pub fn metrics(&self) -> Metrics {
        self.0.store.meter.snapshot()
    }

    /// Moves the time of a store whose URL is like `memory://NAME?now=2027-01-01T02:59:00Z`.
    ///
    /// The loops of all its clients first look at their jobs. Then ticks come, retries come due
    /// and leases that nobody renews expire, in order. Time stands still while a loop's work
    /// runs, and this returns once all that work has ended.
    ///
    /// # Errors
    ///
    /// `unsupported` on any other store, and `timeout` if some work takes over a minute.
    pub async fn advance(&self, by: Duration) -> Result<()> {
        self.0.check_open()?;
        let Some(clock) = &self.0.store.env.manual else {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "this store's time cannot be moved; connect to memory://NAME?now=2027-01-01T00:00:00Z",
            ));
        };
        clock.advance(by).await
    }

    /// For a host that forks without an exec: keep the result until the fork is done. The child
    /// must not use or drop this client or its leases; it connects again.
    #[doc(hidden)]
    pub async fn prepare_fork(&self) -> Box<dyn Send> {
        self.0.store.coordinator.prepare_fork().await
    }

    /// Waits until the releases and refunds that are being retried in the background have
    /// reached the store or were given up. [`close`](Self::close) waits only one timeout for
    /// them, so a process that is about to exit after a store error should call this first.
    pub async fn flush(&self) {
        self.0.background.idle().await;
    }

    /// Ends waits, stops every loop as [`Running::stop`](crate::Running::stop) does, releases
    /// the leases that are still held, and disconnects. Later calls fail with `closed`.
    ///
    /// End your own work under a plain lease first: its lease is released here.
    ///
    /// # Errors
    ///
    /// `timeout` if some work did not end, and the store's error if a release failed. Those
    /// leases are left to expire, and the client is closed all the same.
    pub async fn close(&self) -> Result<()> {
        self.close_within(Duration::MAX).await
    }

    /// Like [`close`](Self::close), but waits no longer than `wait` for running work, whose
    /// leases are then left to expire. It is for a process that is about to exit.
    pub async fn close_within(&self, wait: Duration) -> Result<()> {
        let shared = self.0.clone();
        shared.closing.cancel();
        // In a task of its own, so that a caller that is cancelled does not leave it half done.
        let closing = self.0.background.runtime.spawn(async move {
            let (store, env) = (&shared.store, shared.store.env.moving());
            let stopped = shared.workers.wait(store, wait).await;
            let end = env.after(store.timeout);
            let releases =
                shared.keeper.holds().into_iter().map(|hold| crate::lease::close(&shared, hold));
            let released = env.before(end, join_all(releases)).await;
            env.before(end, shared.background.idle()).await;
            shared.keeper_stop.token().cancel();
            store.close().await;
            let released = released.ok_or_else(|| Error::silent(store.timeout))?;
            stopped.and(released.into_iter().collect())
        });
        closing.await.unwrap_or(Ok(()))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("store", &self.store())
            .field("namespace", &self.namespace())
            .field("owner", &self.owner())
            .finish()
    }
}
