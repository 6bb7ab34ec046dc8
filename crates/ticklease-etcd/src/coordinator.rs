use std::sync::Arc;

use futures_util::future::BoxFuture;
use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Coordinator, Entry, Finding, Holder, Key, Read, Release,
    Released, Renewal, Reply, Result, Wakeups, async_trait,
    kit::{Lane, Listener, Multiplex},
};

use crate::{
    config::Config,
    diagnose,
    link::{Cluster, Link},
    reuse::Reuse,
    wakeups,
};

pub(crate) struct EtcdCoordinator {
    cluster: Arc<Cluster>,
    links: Multiplex<Link>,
    listener: Listener,
    reuse: Reuse,
}

impl EtcdCoordinator {
    pub(crate) async fn open(config: Config) -> Result<Self> {
        let cluster = Arc::new(Cluster::new(config));
        let links = Multiplex::new(cluster.connect().await?);
        Ok(Self { cluster, links, listener: Listener::default(), reuse: Reuse::default() })
    }

    async fn call<R: ?Sized, T>(
        &self,
        lane: Lane,
        request: &R,
        operation: impl for<'a> FnOnce(&'a Link, &'a R) -> BoxFuture<'a, Result<T>>,
    ) -> Result<Reply<T>> {
        let Config { credentials, timeout, .. } = &*self.cluster.config;
        let explain = |error| credentials.allow_for_rotation(error);
        let mut link = self.links.get(lane, || self.cluster.connect()).await.map_err(explain)?;
        let silence = link.silence();
        let outcome = silence
            .watch(*timeout, operation(link.connection(), request))
            .await?
            .map_err(explain)?;
        link.keep();
        Ok(Reply::untimed(outcome))
    }
}

#[async_trait]
impl Coordinator for EtcdCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        self.call(Lane::Calls, &(request, &self.reuse), |link, (request, reuse)| {
            Box::pin(link.acquire(request, reuse))
        })
        .await
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        self.call(Lane::Renewals, batch, |link, batch| Box::pin(link.renew(batch))).await
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        self.call(Lane::Calls, &(request, &self.reuse), |link, (request, reuse)| {
            Box::pin(link.release(request, reuse))
        })
        .await
        .map(|reply| reply.outcome)
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        self.call(Lane::Calls, key, |link, key| Box::pin(link.revoke(key))).await
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        self.call(Lane::Calls, query, |link, query| Box::pin(link.read(query))).await
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        self.call(Lane::Calls, commit, |link, commit| Box::pin(link.commit(commit))).await
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        let cluster = self.cluster.clone();
        self.listener.subscribe(keys, move |hub| wakeups::listen(cluster.clone(), hub))
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        diagnose::diagnose(&self.cluster).await
    }

    async fn close(&self) {
        self.listener.close();
        if let Some(link) = self.links.close().await.last() {
            futures_util::future::join_all(
                self.reuse.drain().into_iter().map(|id| link.discard(id)),
            )
            .await;
        }
    }
}
