//! The four calls of one client, each with a fate of its own.

use std::{sync::Arc, time::Duration};

use ticklease_core::{
    kit::{Cas, CasStore, Document, Lane, Listed, Listing, Stored},
    *,
};
use tokio::sync::oneshot;

use super::documents::{Documents, Revision};
use crate::{actors::BAD_KEY, network::Link, world::SimClock};

#[derive(Clone)]
pub(super) struct Calls {
    pub(super) link: Link,
    pub(super) documents: Arc<Documents>,
    /// The host's.
    pub(super) clock: SimClock,
}

impl Calls {
    /// Runs `call` in the store, once for each copy of the request that arrives.
    async fn send<T: Send + 'static>(
        &self,
        call: impl Fn(&Self) -> T + Clone + Send + 'static,
    ) -> Result<Reply<T>> {
        let (fate, (answer, answered)) = (self.link.fate(false), oneshot::channel());
        let mut answer = Some(answer);
        for delay in fate.arrivals {
            let (calls, call, answer) = (self.clone(), call.clone(), answer.take());
            self.link.world.after(delay, move || {
                let (world, documents) = (&calls.link.world, calls.documents.clone());
                let outcome = call(&calls);
                world.count("store calls");
                // A server may read its clock at once, or only as it replies.
                let time = world.dice.percent(50).then(|| documents.time());
                if let Some((answer, delay)) = answer.zip(fate.reply) {
                    let reply = move || Reply::at(time.unwrap_or(documents.time()), outcome);
                    world.after(delay, move || _ = answer.send(reply()));
                }
            });
        }
        tokio::task::yield_now().await;
        if fate.resets {
            return Err(Error::unavailable("the connection was reset"));
        }
        match answered.await {
            Ok(reply) => Ok(reply),
            Err(_) => std::future::pending().await,
        }
    }
}

#[async_trait]
impl Backend for Calls {
    fn schemes(&self) -> &[&str] {
        &["sim"]
    }

    async fn open(&self, _: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(Cas::with_clock(self.clone(), self.clock.clone())))
    }
}

#[async_trait]
impl CasStore for Calls {
    type Revision = Revision;

    async fn get(&self, key: &Key, lane: Lane) -> Result<Reply<Option<Stored<Revision>>>> {
        if lane == Lane::Renewals && key.as_str().strip_prefix("k:") == Some(BAD_KEY) {
            if self.link.world.bad_key_stalls {
                std::future::pending::<()>().await;
            }
            return Err(Error::damaged(key.as_str(), "it is the bad key"));
        }
        let key = key.clone();
        let mut reply = self.send(move |calls| calls.documents.get(&key)).await?;
        if let Some((stored, time)) = reply.outcome.as_mut().zip(reply.time) {
            stored.revision.read_at = time;
        }
        Ok(reply)
    }

    async fn put(
        &self,
        key: &Key,
        document: &Document,
        expected: Option<&Revision>,
        _: Lane,
    ) -> Result<Option<Revision>> {
        let (key, text, expected) = (key.clone(), document.encode()?, expected.copied());
        let intent = self.link.intent.lock().clone();
        let put = move |Self { link, documents, .. }: &Self| {
            let revision = documents.put(link, &intent, &key, &text, expected);
            link.world.trace(format_args!("{} puts {key:?} {text} -> {revision:?}", link.name));
            revision
        };
        Ok(self.send(put).await?.outcome)
    }

    async fn delete(&self, key: &Key, expected: &Revision) -> Result<()> {
        let (key, expected) = (key.clone(), *expected);
        let delete = move |calls: &Self| calls.documents.delete(&calls.link.world, &key, expected);
        self.send(delete).await.map(drop)
    }

    async fn list(&self, _: &Listing) -> Result<Reply<Listed<Revision>>> {
        self.send(|calls| calls.documents.list()).await
    }

    fn clock_resolution(&self) -> Duration {
        self.documents.resolution
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        if self.link.world.notifies { self.documents.hub.subscribe(keys) } else { Wakeups::none() }
    }
}
