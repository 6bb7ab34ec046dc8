use std::sync::{Arc, atomic::Ordering};

use ticklease_core::{
    Acquire, Acquired, Capabilities, Commit, Committed, Coordinator, Entry, Finding, Holder, Key,
    Read, Release, Released, Renewal, Reply, Result, async_trait,
    kit::{Lane, renewal_lock_wait, sorted},
};

use crate::{caller::Caller, config::Config, diagnose, link::Link, transaction};

pub(crate) struct MongoCoordinator(Arc<Caller>);

impl MongoCoordinator {
    pub(crate) async fn open(config: Config) -> Result<Self> {
        Caller::open(Arc::new(config)).await.map(Self)
    }
}

#[async_trait]
impl Coordinator for MongoCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let (keys, request) = (&request.keys, request.clone());
        let acquire = |link: Link| async move {
            match request.keys.len() {
                1 => link.acquire_one(&request).await,
                _ => link.acquire_many(&request).await,
            }
        };
        self.0.write(keys, acquire).await
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let (single_key, multi_key): (Vec<_>, Vec<_>) =
            batch.iter().cloned().partition(|renewal| renewal.keys.len() == 1);
        let renew = |link: Link| async move {
            let each = link.renew_each(&single_key).await?;
            if multi_key.is_empty() {
                return Ok([each, Vec::new()]);
            }
            let keys = sorted(multi_key.iter().flat_map(|renewal| renewal.keys.iter()));
            let lock_wait = renewal_lock_wait(&multi_key, link.config.timeout);
            let renewed =
                link.transact_within(lock_wait, &keys, |step| Ok(step.renew(&multi_key))).await?;
            Ok([each, renewed.outcome])
        };
        let mut answers = self.0.call(Lane::Renewals, renew).await?.map(Vec::into_iter);
        let in_order = batch
            .iter()
            .map(|renewal| answers[usize::from(renewal.keys.len() > 1)].next() == Some(true));
        Ok(Reply::untimed(in_order.collect()))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        let (keys, request) = (&request.keys, request.clone());
        let release = |link: Link| async move {
            match request.keys.len() {
                1 => link.release_one(&request).await,
                _ => link.transact(&request.keys, |step| step.release(&request)).await,
            }
        };
        self.0.write(keys, release).await
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        let (keys, key) = (std::slice::from_ref(key), key.clone());
        self.0.write(keys, |link| async move { link.revoke(&key).await }).await
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        let query = query.clone();
        let read = |link: Link| async move {
            match query {
                Read::Keys(keys) => link.get(&keys).await,
                Read::Page(page) => link.page(&page).await,
            }
        };
        self.0.call(Lane::Calls, read).await
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        let (written, keys, commit) = (commit.keys(), commit.keys(), commit.clone());
        let commit = |link: Link| async move {
            match keys.len() {
                1 => link.commit_one(&commit).await,
                _ => link.transact(&keys, |step| step.commit(&commit)).await,
            }
        };
        self.0.write(&written, commit).await
    }

    fn capabilities(&self) -> Capabilities {
        match self.0.config.is_standalone.load(Ordering::Relaxed) {
            true => transaction::without_transactions(),
            false => Capabilities::default(),
        }
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        self.0.call(Lane::Calls, diagnose::diagnose).await
    }

    async fn close(&self) {
        for link in self.0.links.close().await {
            link.client.shutdown().immediate(true).await;
        }
    }
}
