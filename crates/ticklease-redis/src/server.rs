//! Finds the one server that holds the namespace.
//!
//! All its keys are in one slot, so a cluster needs no routing table: any node names the slot's
//! owner. The driver's cluster client would also resend scripts, and spread `WAIT` over nodes.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use redis::{Cmd, RedisResult, Value, aio::MultiplexedConnection};
use ticklease_core::{
    Error, Result,
    kit::{Host, first_to_answer},
};

use crate::{
    config::{Config, Topology},
    connection::{Connection, open},
    error::convert,
    role, sentinel,
};

pub(crate) struct Server {
    pub(crate) config: Config,
    /// How many failovers Sentinel has announced. An older link leads to a deposed master.
    pub(crate) failovers: AtomicU64,
    /// The URL's hosts and a few that they have named, the last that led to the primary first.
    hosts: Mutex<Vec<Host>>,
}

#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) connection: Connection,
    pub(crate) host: Host,
    failovers: u64,
    role: Option<role::Question>,
}

impl Link {
    /// The server's reply, unless it is a replica.
    pub(crate) async fn query(&mut self, command: Cmd) -> Result<RedisResult<Value>> {
        match self.role {
            Some(question) => role::on_primary(&mut self.connection, question, command).await,
            None => Ok(command.query_async(&mut *self.connection).await),
        }
    }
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

    /// Keeps a few of the hosts that a server has named, in place of those named before, for when
    /// the URL's are down.
    fn remember(&self, named: Vec<Host>) {
        const MOST: usize = 6;
        let mut kept: Vec<Host> = Vec::new();
        for host in named {
            if kept.len() < MOST && !kept.contains(&host) && !self.config.hosts.contains(&host) {
                kept.push(host);
            }
        }
        let mut hosts = self.hosts.lock();
        hosts.retain(|host| self.config.hosts.contains(host) || kept.contains(host));
        kept.retain(|host| !hosts.contains(host));
        hosts.extend(kept);
    }

    async fn connect_through(&self, mut host: Host) -> Result<Link> {
        let failovers = self.failovers.load(Ordering::Acquire);
        if let Topology::Sentinel { master, login } = &self.config.topology {
            let others;
            (host, others) = sentinel::ask(&self.config, &host, login, master).await?;
            self.remember(others);
        }
        for _ in 0..3 {
            let mut connection = open(&self.config, &host, &self.config.login).await?;
            // A write that changes nothing, which only the slot's primary accepts.
            let mut probe = redis::cmd("HDEL");
            probe.arg(format!("{}meta", self.config.prefix)).arg("-");
            let Err(error) = probe.exec_async(&mut *connection).await else {
                let role = role::check(&mut connection, &self.config.login).await?;
                if matches!(self.config.topology, Topology::Cluster) {
                    let mut members = members(&mut connection, &host).await;
                    members.insert(0, host.clone());
                    self.remember(members);
                }
                return Ok(Link { connection, host, failovers, role });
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
    host_at(address, asked)
}

/// The cluster's nodes that are up, if this user may ask. One with no name is on the host `asked`.
async fn members(connection: &mut MultiplexedConnection, asked: &Host) -> Vec<Host> {
    let nodes: String =
        redis::cmd("CLUSTER").arg("NODES").query_async(connection).await.unwrap_or_default();
    let member = |line: &str| {
        let mut fields = line.split(' ').skip(1);
        let (address, flags) = (fields.next()?.split('@').next()?, fields.next()?);
        host_at(address, asked).filter(|_| !flags.contains("fail") && !flags.contains("noaddr"))
    };
    nodes.lines().filter_map(member).collect()
}

fn host_at(address: &str, asked: &Host) -> Option<Host> {
    let (name, port) = address.rsplit_once(':')?;
    Some(Host::new(if name.is_empty() { &asked.name } else { name }, Some(port.parse().ok()?)))
}
