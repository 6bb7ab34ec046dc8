//! The doctor finds what weakens the guarantees, and nothing on a store that is well set up.

use ticklease::{Severity, SystemClock};

use crate::support::{cli::Shell, sim::Skewed, *};

/// The checks that are not `ok`, each of which must have a cure.
async fn complaints(client: &Client) -> Vec<String> {
    let findings = client
        .doctor()
        .await
        .unwrap()
        .into_iter()
        .filter(|finding| finding.severity != Severity::Ok);
    let findings = findings.inspect(|finding| assert!(finding.cure.is_some(), "{finding:?}"));
    findings.map(|finding| format!("{} {}", finding.severity.as_str(), finding.check)).collect()
}

async fn complaints_at(url: &str) -> Vec<String> {
    complaints(&connect(url).await.unwrap()).await
}

on_every_store! {
    async fn it_takes_a_real_lease_leaves_nothing_and_sees_a_wrong_clock(store) {
        let has = async |client: &Client, complaint: &str| complaints(client).await.contains(&complaint.into());
        let (client, skewed) = (store.client().await, store.builder().clock(Skewed(SystemClock::new(), -90)).connect().await.unwrap());
        assert_eq!((has(&client, "warning clock").await, has(&skewed, "warning clock").await), (!store.kind.has(Trait::Clock), true));
        assert!(client.metrics().lease_grants == 1 && !has(&client, "error lease").await);
        let everything = ticklease_core::Read::Page(ticklease_core::Page::new("", None, 10));
        assert_eq!(store.coordinator().await.read(&everything).await.unwrap().outcome, []);
    }
}

#[tokio::test]
async fn redis_eviction_persistence_replicas_and_rights() {
    let redis = redis::Redis::start("appendonly yes\nappendfsync always");
    assert_eq!(complaints_at(&redis.url()).await, [""; 0]);
    redis.cli("config set maxmemory-policy allkeys-lru appendonly no");
    let _replica = redis.replica();
    assert_eq!(
        complaints_at(&redis.url()).await,
        ["warning eviction", "warning persistence", "warning replication"]
    );
    let report = Shell::new(None).run(&format!("doctor --url {}", redis.url()), "").await.success();
    assert!(
        report.contains("allkeys-lru") && report.contains("cure: set maxmemory-policy"),
        "{report}"
    );

    redis.cli("acl setuser default -info -zadd resetchannels");
    let client = Client::builder(&redis.url()).connect().await.unwrap();
    assert_eq!(complaints(&client).await, ["error lease", "warning settings", "warning wakeups"]);
}

#[tokio::test]
async fn postgres_commit_settings_standbys_rights_and_pgbouncer() {
    let postgres = postgres::Postgres::start("-c fsync=on");
    assert_eq!(complaints_at(&postgres.url("postgres")).await, [""; 0]);
    let _standby = postgres.standby();
    eventually!(complaints_at(&postgres.url("postgres")).await == ["warning replication"]);

    postgres.sql("postgres", "create role app login password 'x'; grant usage on schema ticklease to app; grant select on all tables in schema ticklease to app");
    let url = postgres.url("postgres").replace("postgres@", "app:x@");
    let finished = Shell::new(None).run(&format!("doctor --json --url {url}"), "").await;
    let report: serde_json::Value = serde_json::from_str(&finished.stdout).unwrap();
    let rights = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["check"] == "rights")
        .unwrap();
    assert!(
        finished.status == 69
            && rights["severity"] == "error"
            && rights["message"].as_str().unwrap().contains("insert"),
        "{report}"
    );

    let pooler = postgres::SHARED.pgbouncer("transaction");
    let pooled =
        complaints_at(&format!("postgres://postgres@127.0.0.1:{}/postgres", pooler.port)).await;
    assert_eq!(pooled, ["warning durability", "warning pooler"]);
}

#[tokio::test]
async fn etcd_dead_endpoints_and_a_full_quota() {
    let etcd = etcd::Etcd::start(1, "--quota-backend-bytes 1000000");
    let client =
        connect(&format!("{},127.0.0.1:{}", etcd.url(), process::free_port())).await.unwrap();
    let found = complaints(&client).await;
    assert!(
        found.contains(&"warning endpoints".into())
            && !found.iter().any(|found| found.starts_with("error")),
        "{found:?}"
    );
    let lease = take(&client, "x", &long()).await;
    eventually!(
        lease
            .save_checkpoint(&[0; 65_536])
            .await
            .is_err_and(|error| error.message().contains("space exceeded"))
    );
    let found = complaints(&client).await;
    assert!(
        found.contains(&"error lease".into()) && found.contains(&"error alarms".into()),
        "{found:?}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn mongodb_standalone() {
    assert_eq!(complaints_at(&mongodb::SHARED.url()).await, [""; 0]);
    let client = Store::shared(Kind::MongoDbStandalone).client().await;
    assert_eq!(complaints(&client).await, ["warning topology"]);
    let findings = client.doctor().await.unwrap();
    let lacks = &findings.iter().find(|finding| finding.check == "capabilities").unwrap().message;
    assert!(lacks.contains("leases on several keys") && lacks.contains("ledger"), "{lacks}");
}
