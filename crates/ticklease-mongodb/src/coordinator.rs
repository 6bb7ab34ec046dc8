use std::sync::Arc;

use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Coordinator, Entry, Error, ErrorKind, Finding, Holder,
    Key, Read, Release, Released, Renewal, Reply, Result, async_trait,
    kit::{Lane, Multiplex, sorted},
};

use crate::{config::Config, diagnose, link::Link};

pub(crate) struct MongoCoordinator {
    config: Arc<Config>,
    links: Multiplex<Link>,
}

impl MongoCoordinator {
    pub(crate) async fn open(config: Config) -> Result<Self> {
        let config = Arc::new(config);
        Ok(Self { links: Multiplex::new(Link::open(config.clone()).await?), config })
    }

    /// The driver's futures must not be dropped while their client is in use, so each call is a
    /// task. If the caller gives up, or the call runs out of time, that client is retired: its
    /// pool would otherwise fill with connections that are silent for good.
    async fn call<T: Send + 'static, F>(
        &self,
        lane: Lane,
        operation: impl FnOnce(Link) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let mut link = self.links.get(lane, || Link::open(self.config.clone())).await?;
        let limit = self.config.timeout * 2;
        let result =
            match tokio::spawn(tokio::time::timeout(limit, operation(link.connection().clone())))
                .await
            {
                Ok(result) => result.unwrap_or_else(|_| Err(Error::silent(limit))),
                Err(error) => {
                    return Err(Error::internal(format!("the MongoDB driver failed: {error}")));
                }
            };
        if !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout) {
            link.keep();
        }
        result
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
