use std::sync::Arc;

use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Coordinator, Entry, Error, Finding, Holder, Key, Read,
    Release, Released, Renewal, Reply, Result, async_trait,
    kit::{Lane, Multiplex, sorted},
};

use tokio::{
    sync::{Mutex, oneshot},
    time::{Instant, timeout},
};

use crate::{config::Config, diagnose, link::Link};

pub(crate) struct MongoCoordinator {
    config: Arc<Config>,
    links: Arc<Multiplex<Link>>,
    /// Held by the one call that is looking for stale transactions.
    clearing: Arc<Mutex<()>>,
}

impl MongoCoordinator {
    pub(crate) async fn open(config: Config) -> Result<Self> {
        let config = Arc::new(config);
        Ok(Self {
            links: Arc::new(Multiplex::new(Link::open(config.clone()).await?)),
            config,
            clearing: Arc::default(),
        })
    }

    /// The driver's futures must not be dropped while their client is in use, so each call is a
    /// task. If that runs out of time, its client is retired: the pool would otherwise fill with
    /// connections that are silent for good. A caller that gives up retires nothing and stops no
    /// connecting, since a slow server must not be met with ever more new clients.
    async fn call<T: Send + 'static, F>(
        &self,
        lane: Lane,
        operation: impl FnOnce(Link) -> F + Send + 'static,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (config, links, clearing) =
            (self.config.clone(), self.links.clone(), self.clearing.clone());
        // A silent renewal must soon make room for the next.
        let limit = config.timeout * if lane == Lane::Renewals { 1 } else { 2 };
        let (answer, answered) = oneshot::channel();
        tokio::spawn(async move {
            let mut stuck = None;
            let call = async {
                let mut link = links.get(lane, || Link::open(config.clone())).await?;
                let (own, began) = (link.connection().clone(), Instant::now());
                let result = if answer.is_closed() {
                    Err(Error::closed())
                } else {
                    operation(own.clone()).await
                };
                link.keep();
                stuck = (result.is_err() && began.elapsed() > config.timeout / 2).then_some(own);
                result
            };
            let result = timeout(limit, call).await.unwrap_or_else(|_| Err(Error::silent(limit)));
            let _ = answer.send(result);
            if let Some(link) = stuck
                && let Ok(_alone) = clearing.try_lock()
            {
                let _ = timeout(limit, link.abort_stale_transactions()).await;
            }
        });
        answered.await.map_err(|_| Error::internal("the MongoDB driver failed"))?
    }
}

#[async_trait]
impl Coordinator for MongoCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let request = request.clone();
        let acquire = |link: Link| async move {
            match request.keys.len() {
                1 => link.acquire_one(&request).await,
                _ => link.acquire_many(&request).await,
            }
        };
        self.call(Lane::Calls, acquire).await
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let (narrow, wide): (Vec<_>, Vec<_>) =
            batch.iter().cloned().partition(|renewal| renewal.keys.len() == 1);
        let renew = |link: Link| async move {
            let each = link.renew_each(&narrow).await?;
            if wide.is_empty() {
                return Ok([each, Vec::new()]);
            }
            let keys = sorted(wide.iter().flat_map(|renewal| renewal.keys.iter()));
            Ok([each, link.transact(&keys, |step| Ok(step.renew(&wide))).await?.outcome])
        };
        let mut answers = self.call(Lane::Renewals, renew).await?.map(Vec::into_iter);
        let in_order = batch
            .iter()
            .map(|renewal| answers[usize::from(renewal.keys.len() > 1)].next() == Some(true));
        Ok(Reply::untimed(in_order.collect()))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        let request = request.clone();
        let release = |link: Link| async move {
            match request.keys.len() {
                1 => link.release_one(&request).await,
                _ => link.transact(&request.keys, |step| step.release(&request)).await,
            }
        };
        self.call(Lane::Calls, release).await
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        let key = key.clone();
        self.call(Lane::Calls, |link| async move { link.revoke(&key).await }).await
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        let query = query.clone();
        let read = |link: Link| async move {
            match query {
                Read::Keys(keys) => link.get(&keys).await,
                Read::Page(page) => link.page(&page).await,
            }
        };
        self.call(Lane::Calls, read).await
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        let (keys, commit) = (commit.keys(), commit.clone());
        let commit = |link: Link| async move {
            match keys.len() {
                1 => link.commit_one(&commit).await,
                _ => link.transact(&keys, |step| step.commit(&commit)).await,
            }
        };
        self.call(Lane::Calls, commit).await
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        self.call(Lane::Calls, diagnose::diagnose).await
    }

    async fn close(&self) {
        for link in self.links.close().await {
            link.client.shutdown().immediate(true).await;
        }
    }
}
