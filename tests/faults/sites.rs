//! The set-ups that storms run on beside each store's own, and what can be done to their servers.

use ::mongodb::bson::doc;

use super::storm::Replicas;
use crate::support::{
    Kind, cassandra::Cassandra, fixture::Crashable, mongodb::Mongo, postgres::Postgres,
    redis::Redis,
};

/// Does something to the servers, and names it. It returns once they have recovered.
type Upheaval = Box<dyn FnMut(&Replicas) -> &'static str + Send>;

pub struct Site {
    /// With `{0}`, `{1}` and so on for the addresses in `ports`.
    pub url: String,
    /// Each gets a proxy. Sentinel and a replica set give out their members' real addresses, so
    /// their clients cannot be kept behind one.
    pub ports: Vec<u16>,
    pub upheaval: Option<Upheaval>,
    /// How many of the replicas connect through a pool of their own.
    pub pools: usize,
}

pub fn site(
    url: &str,
    ports: Vec<u16>,
    upheaval: impl FnMut(&Replicas) -> &'static str + Send + 'static,
) -> Site {
    Site { url: url.into(), ports, upheaval: Some(Box::new(upheaval)), pools: 0 }
}

impl From<Crashable> for Site {
    fn from(Crashable { url, ports, crash }: Crashable) -> Self {
        let upheaval = crash.map(|mut crash| Box::new(move |_: &Replicas| crash()) as Upheaval);
        Self { url, ports, upheaval, pools: 0 }
    }
}

/// It serves neither the ledger nor leases on several keys, so the replicas compete for the rest.
pub fn kubernetes() -> Site {
    Kind::Kubernetes.crashable().into()
}

pub fn postgres_through_two_pools_and_a_url() -> Site {
    Site { pools: 2, ..Kind::Postgres.crashable().into() }
}

pub fn postgres_with_a_synchronous_standby() -> Site {
    let primary = Postgres::start("");
    primary.sql("postgres", "alter system set synchronous_standby_names = '*'");
    let standby = primary.standby();
    primary.sql("postgres", "select pg_reload_conf()");
    let await_sync = |primary: &Postgres| {
        primary.server.await_that(|| {
            primary.sql("postgres", "select sync_state from pg_stat_replication") == "sync"
        })
    };
    await_sync(&primary);
    let (mut servers, mut leading) = ([primary, standby], 0);
    let ports = servers.iter().map(|postgres| postgres.server.port).collect();
    site("postgres://postgres@{0},{1}/postgres", ports, move |replicas| {
        let old = leading;
        leading = 1 - old;
        servers[old].server.kill();
        servers[leading].sql("postgres", "select pg_promote()");
        servers[old] = servers[leading].standby();
        replicas
            .proxies
            .iter()
            .for_each(|proxies| _ = proxies[old].lead_to(servers[old].server.port));
        await_sync(&servers[leading]);
        "failover"
    })
}

pub fn redis_under_sentinel() -> Site {
    let master = Redis::start("");
    let replica = master.replica();
    let sentinel = master.sentinel();
    let await_replica = |sentinel: &Redis| {
        sentinel.0.await_that(|| {
            let replicas = sentinel.cli("sentinel replicas main");
            replicas.contains("master-link-status\nok") && replicas.contains("flags\nslave\n")
        })
    };
    sentinel.cli("sentinel set main failover-timeout 3000");
    let (mut servers, mut leading) = ([master, replica], 0);
    site(
        &format!("redis+sentinel://{}/main?replicas=1", sentinel.address()),
        Vec::new(),
        move |_| {
            await_replica(&sentinel);
            let old = leading;
            leading = 1 - old;
            servers[old].0.kill();
            let port = servers[leading].0.port;
            sentinel.0.await_that(|| {
                sentinel.cli("sentinel get-master-addr-by-name main").ends_with(&port.to_string())
            });
            servers[old] = Redis::run(
                "redis-server",
                servers[old].0.port,
                &format!("replicaof 127.0.0.1 {port}"),
                "",
            );
            servers[old].0.await_that(|| {
                servers[old].cli("info replication").contains("master_link_status:up")
            });
            "failover"
        },
    )
}

pub fn mongodb_of_three() -> Site {
    let (mut mongo, mut turn) = (Mongo::replica_set(3), 0);
    site(&(mongo.url() + "?replicaSet=rs"), Vec::new(), move |_| {
        turn += 1;
        let primary = mongo.await_primary();
        if turn % 2 == 1 {
            let step_down =
                doc! { "replSetStepDown": 3, "secondaryCatchUpPeriodSecs": 2, "force": true };
            let _ = mongo.command(primary, "admin", step_down);
        } else {
            mongo.members[primary].restart();
        }
        mongo.await_primary();
        if turn % 2 == 1 { "step-down" } else { "failover" }
    })
}

/// The nodes are lost in turn, starting with the one that the clients use. The ticks must go on
/// while it is down. They give out their real addresses, so there are no proxies.
pub fn cassandra_of_three() -> Site {
    let (mut cassandra, mut turn) = (Cassandra::durable(3), 0);
    site(&cassandra.url(), Vec::new(), move |replicas| {
        let lost = turn % 3;
        turn += 1;
        cassandra.nodes[lost].kill();
        // A tick that was granted before may be noted after.
        replicas.await_ticks();
        replicas.await_ticks();
        cassandra.restart(lost);
        "node lost"
    })
}
