use std::{fmt, sync::Arc, time::Duration};

use futures_util::future::join_all;
use ticklease_core::{Error, Namespace, Result, kit::Turnstiles};
use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    ClientBuilder, Metrics,
    background::Background,
    lease::{Keeper, Unsettled},
    store::Store,
    work::Workers,
};

/// Connects to the store at `url`, in `namespace`. [`Client::builder`] has the other settings.
pub async fn connect(url: &str, namespace: &str) -> Result<Client> {
    Client::builder(url).namespace(namespace).connect().await
}

/// A connection to one namespace of one store. Make one for the process; clones share it.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

/// What a client's jobs and leases share. It lives as long as any of them.
pub(crate) struct Shared {
    pub(crate) store: Arc<Store>,
    pub(crate) namespace: Namespace,
    pub(crate) owner: Arc<str>,
    pub(crate) keeper: Arc<Keeper>,
    pub(crate) background: Background,
    pub(crate) workers: Workers,
    /// Lets one of the client's waiters for the same keys at the store at a time.
    pub(crate) turnstiles: Turnstiles,
    pub(crate) unsettled: Unsettled,
    /// Cancelled when `close` begins: waits end, loops stop, and nothing more is granted.
    pub(crate) closing: CancellationToken,
    keeper_stop: DropGuard,
}

impl Shared {
    pub(crate) fn check_open(&self) -> Result<()> {
        if self.closing.is_cancelled() { Err(Error::closed()) } else { Ok(()) }
    }

    /// Awaits `wait`, unless the client starts to close.
    pub(crate) async fn while_open<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        self.closing.run_until_cancelled(wait).await.ok_or_else(Error::closed)
    }
}

impl Client {
    /// Starts on the settings of a client for the store at `url`.
    pub fn builder(url: &str) -> ClientBuilder {
        ClientBuilder::new(url)
    }

    pub(crate) fn start(
        store: Store,
        namespace: Namespace,
        owner: Arc<str>,
        [runtime, renewals]: [Handle; 2],
    ) -> Self {
        let store = Arc::new(store);
        let keeper_stop = CancellationToken::new();
        let keeper = Keeper::start(store.clone(), renewals, keeper_stop.clone());
        Self(Arc::new(Shared {
            store,
            namespace,
            owner,
            keeper,
            background: Background::new(runtime),
            workers: Workers::new(),
            turnstiles: Turnstiles::default(),
            unsettled: Unsettled::default(),
            closing: CancellationToken::new(),
            keeper_stop: keeper_stop.drop_guard(),
        }))
    }

    /// The store's URL, without credentials or options.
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
            let (store, env) = (&shared.store, &shared.store.env);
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
