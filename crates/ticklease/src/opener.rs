//! Opens a store, by its URL or through the service's pool, at once or on the first call.

use std::{sync::Arc, time::Duration};

use ticklease_core::{
    Acquire, Acquired, Capabilities, Commit, Committed, Coordinator, Entry, Error, ErrorKind,
    Finding, Holder, Key, PoolTarget, Read, Registry, Release, Released, Renewal, Reply, Result,
    SqlError, Target, Wakeups, async_trait,
    kit::{Borrower, Dialer, Lane},
};
use tokio::{sync::OnceCell, time::Instant};

use crate::store::guarded;

pub(crate) enum Opener {
    Url(Registry, Target),
    Pool(Registry, PoolTarget),
}

impl Opener {
    /// Names the store for people, or says what is wrong with the URL.
    pub(crate) fn describe(&self) -> Result<String> {
        match self {
            Self::Url(registry, target) => registry.backend(target)?.describe(target),
            Self::Pool(..) => Ok("the service's pool".into()),
        }
    }

    pub(crate) async fn open(&self, timeout: Duration) -> Result<Arc<dyn Coordinator>> {
        let open = async || match self {
            Self::Url(registry, target) => registry.backend(target)?.open(target).await,
            Self::Pool(registry, target) => {
                registry.backend_for_pool(&server_version(target).await?)?.open_pool(target).await
            }
        };
        let opened = tokio::time::timeout(timeout, guarded(open)).await;
        opened.unwrap_or_else(|_| Err(Error::silent(timeout)))
    }

    /// A coordinator that opens the store on its first call, and on each until that succeeds.
    pub(crate) fn lazily(self, timeout: Duration) -> Arc<dyn Coordinator> {
        Arc::new(Lazy { opener: self, timeout, dialer: Dialer::default(), opened: OnceCell::new() })
    }
}

async fn server_version(target: &PoolTarget) -> Result<String> {
    let borrower = Borrower::new(target.pool.clone(), target.timeout);
    let mut borrowed = borrower.get(Lane::Calls).await?;
    match borrowed.connection()?.query("select version()").await {
        Ok(version) => {
            borrowed.keep();
            Ok(version)
        }
        Err(error) if lacks_the_function(&error) => Err(Error::new(
            ErrorKind::Unsupported,
            format!("it must lead to PostgreSQL or MySQL, so give this store by its URL: {error}"),
        )),
        Err(error) => Err(error.into_error()),
    }
}

/// The standard's class 42 is a statement that is not understood. SQLite and H2 say it only in words.
fn lacks_the_function(error: &SqlError) -> bool {
    error.sqlstate.as_ref().is_some_and(|code| code.starts_with("42"))
        || error.message.to_lowercase().contains("function")
}

struct Lazy {
    opener: Opener,
    timeout: Duration,
    dialer: Dialer,
    opened: OnceCell<Arc<dyn Coordinator>>,
}

impl Lazy {
    async fn get(&self) -> Result<&Arc<dyn Coordinator>> {
        let (asked, open) = (Instant::now(), || self.opener.open(self.timeout));
        // Boxed, so that the rare path does not make every call's future large.
        self.opened.get_or_try_init(|| Box::pin(self.dialer.dial(asked, open))).await
    }
}

#[async_trait]
impl Coordinator for Lazy {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        self.get().await?.acquire(request).await
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        self.get().await?.renew(batch).await
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        self.get().await?.release(request).await
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        self.get().await?.revoke(key).await
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        self.get().await?.read(query).await
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        self.get().await?.commit(commit).await
    }

    /// Until the store is open, the backend is left to refuse each call itself.
    fn capabilities(&self) -> Capabilities {
        self.opened.get().map(|opened| opened.capabilities()).unwrap_or_default()
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        self.opened.get().map_or_else(Wakeups::none, |opened| opened.wakeups(keys))
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        self.get().await?.diagnose().await
    }

    async fn prepare_fork(&self) -> Box<dyn Send> {
        match self.opened.get() {
            Some(opened) => opened.prepare_fork().await,
            None => Box::new(()),
        }
    }

    async fn close(&self) {
        if let Some(opened) = self.opened.get() {
            opened.close().await;
        }
    }
}
