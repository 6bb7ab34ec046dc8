//! A Redis Cluster of three masters with a replica each, in which the namespace changes nodes.

use std::thread::sleep;

use super::sites::{Site, site};
use crate::support::{process::free_port, redis::Redis, *};

struct Cluster(Vec<Redis>);

impl Cluster {
    fn start() -> Self {
        let node = |_| {
            Redis::start(&format!(
                "cluster-enabled yes\ncluster-port {}\ncluster-node-timeout 3000\n\
                 cluster-allow-replica-migration no\ncluster-replica-validity-factor 0",
                free_port()
            ))
        };
        let cluster = Self((0..6).map(node).collect());
        let nodes = cluster.addresses(" ");
        cluster.0[0].cli(&format!("--cluster create {nodes} --cluster-replicas 1 --cluster-yes"));
        cluster.await_health();
        cluster
    }

    fn addresses(&self, between: &str) -> String {
        self.0.iter().map(Redis::address).collect::<Vec<_>>().join(between)
    }

    fn masters(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|node| self.0[*node].cli("role").starts_with("master"))
    }

    /// Waits until each master has its replica, and every node knows that.
    fn await_health(&self) {
        let is_healthy = |node: &Redis| {
            let (nodes, replication) = (node.cli("cluster nodes"), node.cli("info replication"));
            node.cli("cluster info").contains("cluster_state:ok")
                && (nodes.matches("slave").count(), nodes.contains("fail")) == (3, false)
                && ["state=online", "master_link_status:up"]
                    .iter()
                    .any(|it| replication.contains(it))
        };
        self.0[0].0.await_that(|| self.0.iter().all(is_healthy));
    }

    /// The master that has the storm's namespace, and the namespace's slot.
    fn home(&self) -> (usize, String) {
        let slot_at = |node: usize| {
            let key = Some(self.0[node].cli("keys *:meta")).filter(|key| !key.is_empty())?;
            Some((node, self.0[node].cli(&format!("cluster keyslot {key}"))))
        };
        self.masters().find_map(slot_at).unwrap()
    }

    fn fail_over(&mut self) {
        let (old, _) = self.home();
        let id = self.0[old].cli("cluster myid");
        let follows =
            |node: &Redis| node.cli("cluster nodes").contains(&format!("myself,slave {id}"));
        let heir = self.0.iter().position(follows).unwrap();
        self.0[old].0.kill();
        self.0[heir].0.await_that(|| self.0[heir].cli("role").starts_with("master"));
        self.0[old].0.restart();
    }

    /// Moves the slot as `redis-cli --cluster reshard` does, but with a pause at each step, so
    /// that the replicas meet each state: also the one where the keys are on two nodes.
    fn reshard(&self) {
        let (home, slot) = self.home();
        let masters: Vec<usize> = self.masters().filter(|node| *node != home).collect();
        let (from, to) = (&self.0[home], &self.0[masters[fastrand::usize(..masters.len())]]);
        let (from_id, to_id) = (from.cli("cluster myid"), to.cli("cluster myid"));
        let step = |node: &Redis, line: String| {
            let reply = node.cli(&line);
            assert!(["OK", "NOKEY"].contains(&reply.as_str()), "{line}: {reply}");
            sleep(ms(fastrand::u64(..600)));
        };
        step(to, format!("cluster setslot {slot} importing {from_id}"));
        step(from, format!("cluster setslot {slot} migrating {to_id}"));
        while let Some(key) = from.cli(&format!("cluster getkeysinslot {slot} 1")).lines().next() {
            step(from, format!("migrate 127.0.0.1 {} {key} 0 60000", to.0.port));
        }
        for node in [to, from] {
            step(node, format!("cluster setslot {slot} node {to_id}"));
        }
    }
}

pub fn redis() -> Site {
    let (mut cluster, mut turn) = (Cluster::start(), 0);
    let url = format!("redis+cluster://{}?replicas=1", cluster.addresses(","));
    site(&url, Vec::new(), move |replicas| {
        turn += 1;
        cluster.await_health();
        if turn % 2 == 1 {
            cluster.fail_over()
        } else {
            cluster.reshard()
        }
        cluster.await_health();
        // A tick also shows that the new master's replica has all that was moved.
        replicas.await_ticks();
        if turn % 2 == 1 { "failover" } else { "resharding" }
    })
}
