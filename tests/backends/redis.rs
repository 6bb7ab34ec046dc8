use super::{PASSWORD, assert_password_is_checked, assert_tls_is_checked};
use crate::support::{
    certs::CERTS,
    process::{free_port, scratch},
    redis::{Redis, SHARED},
    *,
};

/// The rights that the manual lists, less those for wake-ups.
pub const RIGHTS: &str = "~ticklease:* +eval +evalsha +time +select +hmget +hset +hdel +zadd +zrem +zrangebylex +zrangebyscore";

#[tokio::test]
async fn valkey_keeps_the_contract() {
    let valkey = Redis::run("valkey-server", free_port(), "", "");
    Store::at(Kind::Redis, format!("valkey://{}", valkey.address())).assert_conforms().await;
}

#[tokio::test]
async fn an_acl_user_with_the_listed_rights_works_in_its_database_and_without_channels() {
    let socket = scratch().join("socket");
    let redis = Redis::start(&format!("unixsocket {}", socket.display()));
    redis.cli(&format!("acl setuser app on >{} resetchannels {RIGHTS}", PASSWORD.0));
    let url = format!("redis://app:{}@{}/3", PASSWORD.1, redis.address());
    assert_password_is_checked(&url).await;
    Store::at(Kind::Redis, url.clone()).assert_conforms().await;
    assert!(redis.cli("dbsize") == "0" && redis.cli("-n 3 dbsize") != "0");
    assert!(!redis.cli("acl log 1000").contains("role"));

    assert_eq!(kind(connect(&format!("{url}?prefix=other")).await), ErrorKind::Auth);
    assert_eq!(kind(connect(&format!("{}/99", redis.url())).await), ErrorKind::InvalidArgument);
    exercise(&connect(&format!("redis+unix://{}?db=2", socket.display())).await.unwrap()).await;
}

#[tokio::test]
async fn tls_with_client_certificates_is_checked() {
    let (port, certs) = (free_port(), &*CERTS);
    let _redis = Redis::start(&format!(
        "tls-port {port}\ntls-cert-file {}\ntls-key-file {}\ntls-ca-cert-file {}",
        certs.cert, certs.key, certs.ca
    ));
    assert_tls_is_checked(&format!(
        "rediss://127.0.0.1:{port}?cacert=CA&cert={}&key={}",
        certs.cert, certs.key
    ))
    .await;
}

#[tokio::test]
async fn a_cluster_keeps_the_contract_and_a_moved_slot_is_followed() {
    let nodes = Redis::cluster();
    let store = Store::at(
        Kind::Redis,
        format!("redis+cluster://127.0.0.1:{},{}", free_port(), nodes[0].address()),
    );
    store.assert_conforms().await;
    assert!(nodes.iter().all(|node| node.cli("dbsize") != "0"));
    for namespace in ["{a}", "a{}b", "}x"] {
        exercise(&ticklease::connect(&store.url, namespace).await.unwrap()).await;
    }

    let (client, tag) = (store.client().await, format!("{{{}}}", store.namespace));
    let lease = take(&client, ["a", "b"], &long()).await;
    let slot = nodes[0].cli(&format!("cluster keyslot {tag}"));
    let owner =
        nodes.iter().position(|node| !node.cli(&format!("keys *{tag}*")).is_empty()).unwrap();
    let (from, to) = (&nodes[owner], &nodes[(owner + 1) % 3]);
    to.cli(&format!("cluster setslot {slot} importing {}", from.cli("cluster myid")));
    from.cli(&format!("cluster setslot {slot} migrating {}", to.cli("cluster myid")));
    let keys = from.cli(&format!("cluster getkeysinslot {slot} 100"));
    let mut migrate = std::process::Command::new(process::tool("redis-cli"));
    migrate.args([
        "-p",
        &from.0.port.to_string(),
        "migrate",
        "127.0.0.1",
        &to.0.port.to_string(),
        "",
        "0",
        "5000",
        "keys",
    ]);
    assert_eq!(process::output(migrate.args(keys.lines())).unwrap(), "OK");
    for node in [to, from, &nodes[(owner + 2) % 3]] {
        node.cli(&format!("cluster setslot {slot} node {}", to.cli("cluster myid")));
    }
    assert!(lease.renew().await.is_ok() && lease.release().await.unwrap());
    assert!(
        connect(&nodes[0].url())
            .await
            .err()
            .is_none_or(|error| error.message().contains("redis+cluster://"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sentinel_failover_is_followed_and_an_acknowledged_lease_survives_it() {
    let mut master = Redis::start("");
    let replica = master.replica();
    let sentinel = master.sentinel();
    eventually!(sentinel.cli("sentinel replicas main").contains("master-link-status\nok"));
    let url = format!("redis+sentinel://127.0.0.1:{},{}/main", free_port(), sentinel.address());
    let store = Store::at(Kind::Redis, url.clone());
    let careful = Store { url: url.clone() + "?replicas=1", ..store.clone() }.client().await;
    let (client, lease) = (store.client().await, take(&careful, "x", &long()).await);
    assert_eq!(kind(connect(&url.replace("main", "other")).await), ErrorKind::InvalidArgument);

    master.0.kill();
    eventually!(client.holders("x").await.is_ok());
    assert!(replica.cli("role").starts_with("master"));
    assert_eq!(client.holders("x").await.unwrap()[0].lease_id, lease.id());
    exercise(&client).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_master_that_sentinel_deposed_is_left_though_it_still_takes_writes() {
    let master = Redis::start("");
    let replica = master.replica();
    // Sentinel can neither demote this master nor close its clients' connections.
    let sentinel = master.sentinel();
    eventually!(sentinel.cli("sentinel replicas main").contains("master-link-status\nok"));
    master.cli("acl setuser default -slaveof -replicaof -client|kill");
    let client = connect(&format!("redis+sentinel://{}/main", sentinel.address())).await.unwrap();
    eventually!(
        sentinel.cli("pubsub numsub +switch-master").ends_with('1')
            || sentinel.cli("client list").contains("sub=1")
    );
    eventually!(sentinel.cli("sentinel failover main") == "OK");
    eventually!(replica.cli("role").starts_with("master"));
    eventually!(
        take(&client, unique("x"), &long()).await.release().await.is_ok()
            && replica.cli("dbsize") != "0"
            && replica.cli("client list").contains("cmd=eval")
    );
    assert!(master.cli("role").starts_with("master"));
}

#[tokio::test]
async fn a_grant_that_no_replica_acknowledges_is_an_error_and_is_undone() {
    let store = Store::at(Kind::Redis, SHARED.url() + "?replicas=1");
    let client = store.builder().timeout(secs(2)).connect().await.unwrap();
    assert!(
        client.try_acquire("x", &long()).await.unwrap_err().message().contains("0 of 1 replicas")
    );
    eventually!(client.holders("").await.unwrap().is_empty());
    assert_eq!(kind(client.pause("j").await), ErrorKind::Unavailable);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_primary_that_became_a_replica_serves_nothing_and_is_reconnected() {
    let (redis, other) = (Redis::start(""), Redis::start(""));
    let client = connect(&redis.url()).await.unwrap();
    redis.cli(&format!("replicaof 127.0.0.1 {}", other.0.port));
    assert!(client.holders("").await.unwrap_err().message().contains("primary"));
    redis.cli("replicaof no one");
    exercise(&client).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn after_an_empty_restart_the_loss_is_reported_ticks_resume_and_fences_grow() {
    let mut redis = Redis::start("");
    let job = connect(&redis.url())
        .await
        .unwrap()
        .job("j", JobOptions::every(secs(1)).ttl(secs(3)))
        .unwrap();
    let before = job.wait_tick().await.unwrap();
    redis.0.restart();
    before.wait_lost().await;
    assert!(job.wait_tick().await.unwrap().fence() > before.fence());
}

#[tokio::test(flavor = "multi_thread")]
async fn volatile_eviction_spares_a_lease_and_its_holder_learns_of_any_other() {
    let redis = Redis::start("maxmemory-policy volatile-lru");
    let lease = take(&connect(&redis.url()).await.unwrap(), "x", &long()).await;
    redis.cli("config set maxmemory 1");
    redis.cli("set filler x");
    lease.renew().await.unwrap();
    redis.cli("config set maxmemory-policy allkeys-random");
    eventually!(redis.cli("dbsize") == "0");
    assert_eq!(kind(lease.renew().await), ErrorKind::LeaseLost);
}

#[tokio::test]
async fn a_newer_format_is_refused_by_new_and_running_clients() {
    let store = Store::named("redis");
    let running = store.client().await;
    SHARED.cli(&format!("hset ticklease:{{{}}}:meta format 2", store.namespace));
    assert_eq!(kind(store.builder().connect().await), ErrorKind::IncompatibleStore);
    assert!(running.try_acquire("x", &long()).await.unwrap_err().message().contains("format 2,"));
}
