//! Chooses a node, and leaves it for another when it fails.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use ticklease_core::{
    Error, ErrorKind, Result,
    kit::{Host, Lane, Multiplex, first_to_answer, run_to_end},
};
use tokio::{runtime::Handle, time::timeout};

use crate::{config::Config, link::Link, node::Node, schema};

/// How many nodes to remember beside the URL's. Each that is tried takes a share of the timeout.
const SPARE_NODES: usize = 3;

pub(crate) struct Cluster {
    nodes: Nodes,
    links: Multiplex<Arc<Link>>,
}

struct Nodes {
    config: Arc<Config>,
    /// Others in the data centre, as the last node named them.
    spare: Mutex<Vec<Host>>,
    /// The last to fail.
    failed: Mutex<Option<Host>>,
}

impl Nodes {
    /// The URL's hosts come first and in their order, so that all replicas choose the same.
    async fn connect(&self) -> Result<Node> {
        let (mut hosts, mut spare) = (self.config.hosts.clone(), self.spare.lock().clone());
        spare.retain(|host| !hosts.contains(host));
        let failed = self.failed.lock().clone();
        for hosts in [&mut hosts, &mut spare] {
            hosts.sort_by_key(|host| Some(host) == failed.as_ref());
        }
        hosts.extend(spare.into_iter().take(SPARE_NODES));
        let connect = |host| Node::connect(&self.config, host);
        let node = first_to_answer(hosts, self.config.timeout, connect).await?;
        let near = node.peers().await?.into_iter().filter(|peer| peer.1 == node.datacenter);
        *self.spare.lock() = near.map(|peer| peer.0).collect();
        Ok(node)
    }

    async fn link(&self) -> Result<Arc<Link>> {
        let link = async { Link::prepare(self.connect().await?, self.config.clone()).await };
        link.await.map(Arc::new).map_err(|error| self.config.credentials.allow_for_rotation(error))
    }
}

impl Cluster {
    pub(crate) async fn open(config: Arc<Config>) -> Result<Arc<Self>> {
        let nodes = Nodes { config, spare: Mutex::default(), failed: Mutex::default() };
        let node = nodes.connect().await?;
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
        let connect =
            || async { if has_gone() { Err(Error::closed()) } else { self.nodes.link().await } };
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
    }
}

struct FailedOnDrop<'a>(&'a Nodes, Option<Host>);

impl Drop for FailedOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(host) = self.1.take() {
            *self.0.failed.lock() = Some(host);
        }
    }
}
