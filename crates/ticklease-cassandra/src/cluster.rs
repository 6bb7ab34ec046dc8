//! Sends requests on the sessions that are open, and gives up one whose node fails.

use std::sync::{Arc, Weak};

use ticklease_core::{
    Error, ErrorKind, Result,
    kit::{Host, Lane, Multiplex, run_to_end},
};
use tokio::{runtime::Handle, time::timeout};

use crate::{config::Config, link::Link, nodes::Nodes, schema};

pub(crate) struct Cluster {
    nodes: Nodes,
    links: Multiplex<Arc<Link>>,
}

impl Cluster {
    pub(crate) async fn open(config: Arc<Config>) -> Result<Arc<Self>> {
        let nodes = Nodes::new(config);
        let node = nodes.first().await?;
        schema::ensure(&node, &nodes.config).await?;
        let link = Link::prepare(node, nodes.config.clone()).await?;
        Ok(Arc::new(Self { nodes, links: Multiplex::new(Arc::new(link)) }))
    }

    /// Makes one request. A session costs two logins, so the shared one is not given up with a
    /// caller: a request that was sent is awaited, and only its silence condemns the session.
    pub(crate) async fn request<T: Send + 'static, F>(
        self: &Arc<Self>,
        lane: Lane,
        request: impl FnOnce(Arc<Link>) -> F + Send + 'static,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (cluster, caller) = (self.clone(), Arc::new(()));
        let (limit, waits) = (self.nodes.config.timeout, Arc::downgrade(&caller));
        let sent = async move {
            let sent = timeout(limit, cluster.send(lane, waits, request)).await;
            sent.unwrap_or_else(|_| Err(Error::silent(limit)))
        };
        match lane {
            // One that is given up must make room for the next at once.
            Lane::Renewals => sent.await,
            Lane::Calls => run_to_end(Handle::current(), sent).await,
        }
    }

    async fn send<T, F: Future<Output = Result<T>>>(
        &self,
        lane: Lane,
        caller: Weak<()>,
        request: impl FnOnce(Arc<Link>) -> F,
    ) -> Result<T> {
        let has_gone = || caller.strong_count() == 0;
        let connect = || async {
            if has_gone() { Err(Error::closed()) } else { self.nodes.link(lane).await }
        };
        let mut taken = self.links.get(lane, connect).await?;
        if has_gone() {
            taken.keep();
            return Err(Error::closed());
        }
        let link = taken.connection().clone();
        let mut on_drop = FailedOnDrop(&self.nodes, Some(link.node.host.clone()));
        let result = taken.silence().watch(self.nodes.config.timeout, request(link)).await?;
        // A node that cannot reach a majority may be the one that is cut off.
        if !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable) {
            on_drop.1 = None;
            taken.keep();
        }
        result
    }

    /// The shared session, for requests whose failure says nothing of the node.
    pub(crate) async fn link(self: &Arc<Self>) -> Result<Arc<Link>> {
        self.request(Lane::Calls, |link| async move { link.time().await.map(|_| link) }).await
    }

    pub(crate) async fn close(&self) {
        self.links.close().await;
        self.nodes.close();
    }
}

struct FailedOnDrop<'a>(&'a Nodes, Option<Host>);

impl Drop for FailedOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(host) = self.1.take() {
            self.0.note_failure(host);
        }
    }
}
