//! The keyspace, the node's settings and the nodes' clocks, as they bear on the guarantees.

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::join_all;
use ticklease_core::{Finding, Result, Timestamp, format_duration, kit::Host};
use tokio::time::timeout;

use crate::{
    config::Config,
    node::{self, Node},
    schema,
};

/// How many other nodes' clocks are compared, and by how much they may differ.
const CLOCKS: usize = 16;
const SKEW: Duration = Duration::from_millis(100);

type Settings = BTreeMap<String, Option<String>>;

pub(crate) async fn diagnose(node: &Node, config: &Config) -> Result<Vec<Finding>> {
    let Node { host, release, datacenter, .. } = node;
    let (keyspace, nodes) =
        (schema::keyspace(node, config).await?, node.current_peers().await?.len() + 1);
    let mut findings = vec![
        Finding::ok("server", format!("Cassandra {release} at {host}, in {datacenter}")),
        replication(&keyspace.replication, nodes, config.is_local),
    ];
    findings.extend((!keyspace.durable_writes).then(|| {
        Finding::warning(
            "durable_writes",
            "the keyspace's writes skip the commit log: a node that crashes can forget them, and a tick can then run twice",
            "ALTER KEYSPACE with durable_writes = true",
        )
    }));
    findings.extend(config.is_local.then(|| {
        Finding::warning(
            "consistency",
            format!("with local_serial, a replica whose URL names a data centre other than {datacenter} can hold the same keys"),
            "give every replica the same datacenter and serial_consistency",
        )
    }));
    let statement = "SELECT name, value FROM system_views.settings \
                     WHERE name IN ('commitlog_sync', 'paxos_variant')";
    match node.query::<(String, Option<String>)>(statement).await {
        Ok(rows) => findings.extend(settings(&rows.into_iter().collect())),
        Err(_) => findings.push(Finding::warning(
            "settings",
            "the node's settings could not be read, so its commit log and Paxos were not checked",
            "grant the role SELECT on system_views.settings, or check them by hand",
        )),
    }
    findings.extend(clocks(node, config).await?);
    Ok(findings)
}

fn replication(options: &BTreeMap<String, String>, nodes: usize, is_local: bool) -> Finding {
    let is_simple = options.get("class").is_some_and(|class| class.ends_with("SimpleStrategy"));
    let copies: usize = options.values().filter_map(|factor| factor.parse::<usize>().ok()).sum();
    let message = format!("the keyspace's replication factor is {copies}");
    if is_simple && is_local {
        let message = "SimpleStrategy knows no data centres, which local_serial needs";
        Finding::warning("replication", message, "use NetworkTopologyStrategy")
    } else if nodes < copies {
        let message = format!("{message}, but the cluster has only {nodes} of the nodes for that");
        Finding::warning("replication", message, "add nodes, or lower it")
    } else if copies < 3 {
        let message = format!("{message}, so no tick runs while a node that has a copy is down");
        Finding::warning("replication", message, "raise it to 3, and run a full repair")
    } else {
        Finding::ok("replication", message)
    }
}

fn settings(settings: &Settings) -> [Finding; 2] {
    let setting = |name: &str| settings.get(name).and_then(Option::as_deref);
    let durability = match setting("commitlog_sync") {
        Some(sync @ ("batch" | "group")) => {
            Finding::ok("durability", format!("commitlog_sync is {sync}"))
        }
        _ => Finding::warning(
            "durability",
            "commitlog_sync is periodic: a node that crashes forgets its last writes, and a tick can then run twice",
            "set commitlog_sync to batch or group on every node",
        ),
    };
    let cure = "set paxos_variant to v2, on Cassandra 4.1 or later";
    let paxos = match setting("paxos_variant").unwrap_or("v1") {
        "v2" => Finding::ok("paxos", "paxos_variant is v2"),
        "v1" => Finding::warning(
            "paxos",
            "paxos_variant is v1, which takes twice the round trips, and times out sooner when replicas compete",
            cure,
        ),
        other => Finding::warning(
            "paxos",
            format!(
                "paxos_variant is {other}, under which a write can land after a read has missed it"
            ),
            cure,
        ),
    };
    [durability, paxos]
}

async fn clocks(node: &Node, config: &Config) -> Result<Vec<Finding>> {
    let mut peers = node.current_peers().await?;
    peers.retain(|peer| config.datacenter.as_ref().is_none_or(|wanted| *wanted == peer.1));
    peers.truncate(CLOCKS);
    let compare = |host: &Host| timeout(config.timeout / 2, skew(node, config, host.clone()));
    let skews = join_all(peers.iter().map(|peer| compare(&peer.0))).await;
    let (mut silent, mut worst) = (Vec::new(), None);
    for ((host, _), skew) in peers.iter().zip(skews) {
        match skew {
            Ok(Ok(skew)) => worst = worst.max(Some((skew, host.to_string()))),
            _ => silent.push(host.to_string()),
        }
    }
    let clocks = worst.map(|(skew, other)| match skew > SKEW {
        true => Finding::warning(
            "node_clocks",
            format!(
                "the clocks of {} and {other} differ by at least {}, and a key can have two holders for that long",
                node.host,
                format_duration(skew)
            ),
            "keep every node's clock set, with NTP",
        ),
        false => Finding::ok("node_clocks", "the clocks of the nodes that answered agree"),
    });
    let nodes = (!silent.is_empty()).then(|| {
        let message =
            format!("no answer from {}, whose clocks were not checked", silent.join(", "));
        Finding::warning("nodes", message, "start them, or let this host reach them")
    });
    Ok(clocks.into_iter().chain(nodes).collect())
}

/// The least by which the two nodes' clocks differ, however slow the network is.
async fn skew(node: &Node, config: &Config, other: Host) -> Result<Duration> {
    let other = Node::connect(config, other).await?;
    let (before, there, after) = (time(node).await?, time(&other).await?, time(node).await?);
    let outside = before.duration_since(there).max(there.duration_since(after));
    Ok(outside.try_into().unwrap_or_default())
}

async fn time(node: &Node) -> Result<Timestamp> {
    node::time(node.query(node::CLOCK).await?)
}
