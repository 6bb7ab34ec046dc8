//! The set-ups that storms run on, and what can be done to each one's servers.

use std::thread::sleep;

use ::mongodb::bson::doc;

use super::storm::Replicas;
use crate::support::{
    etcd::Etcd, mongodb::Mongo, postgres::Postgres, process::scratch, redis::Redis, *,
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
}

pub fn site(
    url: &str,
    ports: Vec<u16>,
    upheaval: impl FnMut(&Replicas) -> &'static str + Send + 'static,
) -> Site {
    Site { url: url.into(), ports, upheaval: Some(Box::new(upheaval)) }
}

pub fn sqlite() -> Site {
    Site {
        url: format!("sqlite://{}/store.db", scratch().display()),
        ports: Vec::new(),
        upheaval: None,
    }
}

pub fn postgres() -> Site {
    let mut postgres = Postgres::start("");
    site("postgres://postgres@{0}/postgres", vec![postgres.server.port], move |_| {
        postgres.server.restart();
        postgres.await_ready();
        "restart"
    })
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
        replicas.proxies.iter().for_each(|proxies| proxies[old].lead_to(servers[old].server.port));
        await_sync(&servers[leading]);
        "failover"
    })
}

fn redis_with(settings: &str) -> Site {
    let mut redis = Redis::start(settings);
    site("redis://{0}", vec![redis.0.port], move |_| {
        redis.0.restart();
        "restart"
    })
}

pub fn redis_that_syncs_every_write() -> Site {
    redis_with("appendonly yes\nappendfsync always")
}

pub fn redis_that_saves_nothing() -> Site {
    redis_with("")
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

pub fn etcd_of_three() -> Site {
    let (mut etcd, mut turn) = (Etcd::start(3, ""), 0);
    site("etcd://{0},{1},{2}", etcd.members.iter().map(|member| member.port).collect(), move |_| {
        turn += 1;
        let leader = etcd.leader();
        let down = if turn % 2 == 1 { leader..leader + 1 } else { 0..3 };
        etcd.members[down.clone()].iter_mut().for_each(process::Server::kill);
        sleep(secs(3));
        etcd.members[down].iter_mut().for_each(process::Server::restart);
        etcd.await_health();
        if turn % 2 == 1 { "failover" } else { "restart" }
    })
}

pub fn mongodb_of_one() -> Site {
    let mut mongo = Mongo::replica_set(1);
    site("mongodb://{0}/app?directConnection=true", vec![mongo.members[0].port], move |_| {
        mongo.members[0].restart();
        mongo.await_primary();
        "restart"
    })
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
