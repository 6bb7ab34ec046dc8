//! Finds the one server that holds the namespace.
//!
//! All its keys are in one slot, so a cluster needs no routing table: any node names the slot's
//! owner. The driver's cluster client would also resend scripts, and spread `WAIT` over nodes.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use redis::{AsyncConnectionConfig, Client, aio::MultiplexedConnection};
use ticklease_core::{
    Error, Result,
    kit::{Host, first_to_answer},
};

use crate::{
    config::{Config, Topology},
    error::convert,
    sentinel,
};

pub(crate) struct Server {
    pub(crate) config: Config,
    /// How many failovers Sentinel has announced. An older link leads to a deposed master.
    pub(crate) failovers: AtomicU64,
    /// The URL's hosts, the last that led to the primary first.
    hosts: Mutex<Vec<Host>>,
}

#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) connection: MultiplexedConnection,
    pub(crate) client: Client,
    failovers: u64,
}

/// Opens a connection without the driver's timeouts, as the client has its own.
pub(crate) async fn open(client: &Client) -> Result<MultiplexedConnection> {
    let config =
        AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
    client.get_multiplexed_async_connection_with_config(&config).await.map_err(convert)
}

impl Server {
    pub(crate) fn new(config: Config) -> Self {
        Self { hosts: Mutex::new(config.hosts.clone()), config, failovers: AtomicU64::new(0) }
    }

    pub(crate) fn hosts(&self) -> Vec<Host> {
        self.hosts.lock().clone()
    }

    pub(crate) fn is_current(&self, link: &Link) -> bool {
        link.failovers == self.failovers.load(Ordering::Acquire)
    }

    pub(crate) async fn connect(&self) -> Result<Link> {
        let connect = |host: Host| async move {
            let link = self.connect_through(host.clone()).await?;
            self.hosts.lock().sort_by_key(|other| *other != host);
            Ok(link)
        };
        first_to_answer(self.hosts(), self.config.timeout, connect).await
    }

    async fn connect_through(&self, mut host: Host) -> Result<Link> {
        let failovers = self.failovers.load(Ordering::Acquire);
        if let Topology::Sentinel { master, login } = &self.config.topology {
            host = sentinel::master(&self.config.client(&host, login)?, master).await?;
        }
        for _ in 0..3 {
            let client = self.config.client(&host, &self.config.login)?;
            let mut connection = open(&client).await?;
            // A write that changes nothing, which only the slot's primary accepts.
            let mut probe = redis::cmd("HDEL");
            probe.arg(format!("{}meta", self.config.prefix)).arg("-");
            let Err(error) = probe.exec_async(&mut connection).await else {
                return Ok(Link { connection, client, failovers });
            };
            match owner(&error, &host) {
                Some(owner) if matches!(self.config.topology, Topology::Cluster) => host = owner,
                _ => return Err(convert(error)),
            }
        }
        Err(Error::unavailable(
            "the cluster's nodes disagree on who owns the namespace's slot; check the cluster",
        ))
    }
}

/// The node that a `MOVED` reply names. With no name it is on the host that replied.
fn owner(error: &redis::RedisError, asked: &Host) -> Option<Host> {
    let (address, _) = error.redirect_node().filter(|_| error.code() == Some("MOVED"))?;
    let (name, port) = address.rsplit_once(':')?;
    Some(Host::new(if name.is_empty() { &asked.name } else { name }, Some(port.parse().ok()?)))
}
