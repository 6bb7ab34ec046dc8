//! Chooses the node for a new session.

use std::sync::Arc;

use parking_lot::Mutex;
use ticklease_core::{
    Result,
    kit::{Host, Lane, first_to_answer},
};

use crate::{
    config::Config,
    link::Link,
    node::{self, Node},
    openings::Openings,
};

/// How many nodes to remember beside the URL's. Each that is tried takes a share of the timeout.
const SPARE_NODES: usize = 3;

pub(crate) struct Nodes {
    pub(crate) config: Arc<Config>,
    /// Others in the data centre, as the last node named them.
    spare: Mutex<Vec<Host>>,
    /// The last to fail.
    failed: Mutex<Option<Host>>,
    /// Each lane has its own, since a socket is served by the runtime that opened it.
    for_calls: Openings,
    for_renewals: Openings,
}

impl Nodes {
    pub(crate) fn new(config: Arc<Config>) -> Self {
        let (for_calls, for_renewals) = Default::default();
        Self { config, spare: Mutex::default(), failed: Mutex::default(), for_calls, for_renewals }
    }

    /// A node for a client that may still have to create the table.
    pub(crate) async fn first(&self) -> Result<Node> {
        let connect = |host| Node::connect(&self.config, host);
        let node = first_to_answer(self.hosts(), self.config.timeout, connect).await?;
        self.note_peers(&node);
        Ok(node)
    }

    pub(crate) async fn link(&self, lane: Lane) -> Result<Arc<Link>> {
        let config = &self.config;
        let openings = if lane == Lane::Calls { &self.for_calls } else { &self.for_renewals };
        let connect = |host: Host| async move {
            let open = |address| openings.open(config.clone(), host.clone(), address);
            first_to_answer(node::addresses(&host).await?, config.timeout, open).await
        };
        let link = match openings.finished() {
            Some(link) => link,
            None => first_to_answer(self.hosts(), config.timeout, connect)
                .await
                .map_err(|error| config.credentials.allow_for_rotation(error))?,
        };
        openings.clear();
        self.note_peers(&link.node);
        Ok(Arc::new(link))
    }

    pub(crate) fn note_failure(&self, host: Host) {
        *self.failed.lock() = Some(host);
    }

    pub(crate) fn close(&self) {
        self.for_calls.clear();
        self.for_renewals.clear();
    }

    /// The URL's hosts come first and in their order, so that all replicas choose the same.
    fn hosts(&self) -> Vec<Host> {
        let (mut hosts, mut spare) = (self.config.hosts.clone(), self.spare.lock().clone());
        spare.retain(|host| !hosts.contains(host));
        let failed = self.failed.lock().clone();
        for hosts in [&mut hosts, &mut spare] {
            hosts.sort_by_key(|host| Some(host) == failed.as_ref());
        }
        hosts.extend(spare.into_iter().take(SPARE_NODES));
        hosts
    }

    fn note_peers(&self, node: &Node) {
        let near = node.peers.iter().filter(|peer| peer.1 == node.datacenter);
        *self.spare.lock() = near.map(|peer| peer.0.clone()).collect();
    }
}
