//! Sessions that go on opening after their caller has given up.
//!
//! A session takes over a dozen round trips to open, and a call at most three. If each call began
//! anew, a node that is slow enough to lose a session would never give another, however well it
//! could serve the calls, and the attempts would add to its load.

use std::{collections::BTreeMap, net::SocketAddr, sync::Arc};

use futures_util::FutureExt;
use parking_lot::Mutex;
use ticklease_core::{Error, Result, kit::Host};
use tokio::{task::coop::unconstrained, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::{config::Config, link::Link, node::Node};

/// How many of the client's timeouts an opening may take.
const TIMEOUTS: u32 = 6;

type Opening = AbortOnDropHandle<Result<Link>>;

/// For each address, the oldest opening that nobody waits for.
#[derive(Default)]
pub(crate) struct Openings(Mutex<BTreeMap<SocketAddr, Opening>>);

impl Openings {
    pub(crate) async fn open(
        &self,
        config: Arc<Config>,
        host: Host,
        address: SocketAddr,
    ) -> Result<Link> {
        let limit = config.timeout.saturating_mul(TIMEOUTS);
        let link = async move {
            let node = Node::open(&config, host, address).await?;
            Link::prepare(node, config).await
        };
        let opening = AbortOnDropHandle::new(tokio::spawn(async move {
            timeout(limit, link).await.unwrap_or_else(|_| Err(Error::silent(limit)))
        }));
        let mut awaited = Awaited { openings: self, address, opening: None };
        let link = awaited.opening.insert(opening).await;
        awaited.opening = None;
        link.map_err(|_| Error::internal("the Cassandra driver failed"))?
    }

    /// A session that was opened after its caller had gone.
    pub(crate) fn finished(&self) -> Option<Link> {
        let mut openings = self.0.lock();
        let mut finished = openings.extract_if(.., |_, opening| opening.is_finished());
        finished.find_map(|(_, opening)| unconstrained(opening).now_or_never()?.ok()?.ok())
    }

    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }
}

/// Leaves its opening to a later caller, if it is dropped with one.
struct Awaited<'a> {
    openings: &'a Openings,
    address: SocketAddr,
    opening: Option<Opening>,
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        if let Some(opening) = self.opening.take() {
            self.openings.0.lock().entry(self.address).or_insert(opening);
        }
    }
}
