//! `release=disconnect` on Redis.

use ticklease_core::{Acquire, Acquired, Key, LeaseId, Read};

use super::{disconnect::with_disconnect, redis::RIGHTS};
use crate::support::{process::free_port, redis::Redis, *};

/// What the manual adds to a user's rights.
const SESSION_RIGHTS: &str = "&ticklease:* +subscribe +ping +pubsub|numsub";

fn for_an_hour() -> LeaseOptions {
    ttl(secs(3600))
}

fn sessions(redis: &Redis) -> usize {
    redis.cli("pubsub channels *:session:*").lines().count()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_listed_rights_are_needed_and_to_a_user_without_them_a_lease_lasts_its_ttl() {
    let valkey = Redis::run("valkey-server", free_port(), "", "");
    let admin = Store::at(Kind::Redis, valkey.url());
    let user = |name: &str, more: &str| {
        valkey.cli(&format!("acl setuser {name} on >x resetchannels {RIGHTS} {more}"));
        Store { url: format!("redis://{name}:x@{}", valkey.address()), ..admin.clone() }
    };
    for missing in ["&ticklease:*", "+subscribe", "+pubsub|numsub"] {
        let lacking = user(&unique("user"), &SESSION_RIGHTS.replace(missing, ""));
        let error = with_disconnect(&lacking).builder().connect().await.unwrap_err();
        assert!(error.kind() == ErrorKind::Auth && error.message().contains(missing), "{error}");
    }

    let holder = with_disconnect(&user("holder", SESSION_RIGHTS)).client().await;
    let lease = take(&holder, "x", &for_an_hour()).await;
    valkey.cli("acl deluser holder");
    lease.wait_lost().await;
    let bystander = user("bystander", "").client().await;
    assert_eq!(reason(bystander.try_acquire("x", &long()).await), SkipReason::Busy);
    assert!(take(&admin.client().await, "x", &long()).await.fence() > lease.fence());
}

#[tokio::test]
async fn a_cluster_refuses_it_whatever_the_scheme() {
    let node = Redis::start(&format!("cluster-enabled yes\ncluster-port {}", free_port()));
    node.cli("cluster addslotsrange 0 16383");
    eventually!(node.cli("cluster info").contains("cluster_state:ok"));
    for scheme in ["redis+cluster", "redis"] {
        let url = format!("{scheme}://{}?release=disconnect", node.address());
        let error = connect(&url).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unsupported && error.message().contains("cluster"),
            "{error}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failover_is_a_loss_though_the_old_primary_keeps_the_connection() {
    let old = Redis::start("");
    let new = old.replica();
    let (store, proxy) = with_disconnect(&Store::at(Kind::Redis, old.url())).proxied().await;
    let client = store.client().await;
    let lease = take(&client, "x", &for_an_hour()).await;
    eventually!(new.cli("keys *:holders").contains("holders"));
    new.cli("replicaof no one");
    proxy.lead_to(new.0.port);
    assert_eq!(sessions(&old), 1);
    old.cli(&format!("replicaof 127.0.0.1 {}", new.0.port));

    // It asks for another key first, which its old session must not get.
    let other = client.acquire("y", Some(PATIENCE), &long()).await.unwrap();
    assert!(!lease.is_held() && other.renew().await.is_ok());
    assert!(take(&client, "x", &long()).await.fence() > lease.fence());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restart_ends_the_leases_that_the_server_remembers() {
    let mut redis = Redis::start("appendonly yes\nappendfsync always");
    let client = with_disconnect(&Store::at(Kind::Redis, redis.url())).client().await;
    let lease = take(&client, "x", &for_an_hour()).await;
    redis.0.restart();
    lease.wait_lost().await;
    eventually!(redis.cli("keys *:holders").contains("holders"));
    assert!(client.acquire("x", Some(PATIENCE), &long()).await.unwrap().fence() > lease.fence());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeated_acquire_ties_the_lease_to_the_session_that_repeats_it() {
    let redis = Redis::start("");
    let store = with_disconnect(&Store::at(Kind::Redis, redis.url()));
    let (first, second) = (store.coordinator().await, store.coordinator().await);
    let key = Key::new("x").unwrap();
    let request = Acquire::new(LeaseId::new(7), [key.clone()], secs(3600));
    for coordinator in [&first, &second] {
        let reply = coordinator.acquire(&request).await.unwrap();
        assert!(matches!(reply.outcome, Acquired::Granted(_)));
    }
    first.close().await;
    eventually!(sessions(&redis) == 1);
    let entries = second.read(&Read::Keys(vec![key])).await.unwrap().outcome;
    assert!(entries[0].holder.as_ref().unwrap().tethered);
}
