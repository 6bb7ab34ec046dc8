//! Sites where one member is cut off from the others, while the replicas can still reach it.

use std::thread::sleep;

use ::mongodb::bson::doc;

use super::{
    sites::{Site, site},
    storm::Replicas,
};
use crate::support::{etcd::Etcd, mongodb::Mongo, network::Network, process::Server, *};

/// Cuts off the leader twice, and then a follower. The ticks must go on before the cut heals.
fn partition(
    turn: usize,
    (network, members): (&Network, &[Server]),
    leader: impl Fn() -> usize,
    replicas: &Replicas,
) -> &'static str {
    let spares_leader = turn.is_multiple_of(3);
    let alone = (leader() + usize::from(spares_leader)) % members.len();
    network.isolate(members, alone);
    members[alone].await_that(|| leader() != alone);
    // By then the leases from before the cut have been renewed across it, or have ended.
    sleep(ms(fastrand::u64(2000..4000)));
    replicas.await_ticks();
    network.heal();
    if spares_leader { "follower cut off" } else { "leader cut off" }
}

pub fn etcd() -> Site {
    let (mut network, mut turn) = (Network::default(), 0);
    let etcd = Etcd::start_behind(3, "", |port| network.add(port));
    let ports = etcd.members.iter().map(|member| member.port).collect();
    site("etcd://{0},{1},{2}", ports, move |replicas| {
        turn += 1;
        let name = partition(turn, (&network, &etcd.members), || etcd.leader(), replicas);
        etcd.await_health();
        name
    })
}

pub fn mongodb() -> Site {
    let (mut network, mut turn) = (Network::default(), 0);
    let mongo = Mongo::replica_set_behind(3, "", |port| network.add(port));
    let hosts: Vec<_> = network.ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
    await_all_members(&mongo);
    site(&format!("mongodb://{}/app?replicaSet=rs", hosts.join(",")), Vec::new(), move |replicas| {
        turn += 1;
        let name = partition(turn, (&network, &mongo.members), || mongo.await_primary(), replicas);
        // The member that was cut off may have writes to roll back.
        await_all_members(&mongo);
        name
    })
}

/// Waits for a write to reach every member. One that is about to roll back still calls itself a
/// secondary, and could not help to elect the next primary.
fn await_all_members(mongo: &Mongo) {
    mongo.members[0].await_that(|| {
        let everywhere = doc! { "w": 3, "wtimeout": 5000 };
        let insert = doc! { "insert": "probes", "documents": [{}], "writeConcern": everywhere };
        let reply = mongo.command(mongo.await_primary(), "app", insert);
        reply.is_ok_and(|reply| !reply.contains_key("writeConcernError"))
    });
}
