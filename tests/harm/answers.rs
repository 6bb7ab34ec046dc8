//! What a call answers after a connection has dropped or the server has stumbled.

use crate::support::{faulty::Fault, sim::Sim, *};

on_every_store! {
    async fn a_repeated_release_of_an_expired_token_is_false(store) {
        let (client, faults) = store.faulty().await;
        let token = take(&client, "x", &long()).await.detach().unwrap();
        client.renew(&token, Some(ms(10))).await.unwrap();
        eventually!(client.holders("").await.unwrap().is_empty());
        faults.next("release", Fault::Refuse);
        assert_eq!(client.release(&token).await, Ok(false));

        let token = take(&client, "x", &long()).await.detach().unwrap();
        faults.next("release", Fault::LoseReply);
        assert_eq!(client.release(&token).await, Ok(true));
    }

    async fn work_that_was_revoked_by_force_has_lost_its_lease_also_if_its_release_is_repeated(store) {
        let ((client, faults), operator) = (store.faulty().await, store.client().await);
        let job = client.job("j", rarely().ttl(secs(600))).unwrap();
        faults.next("release", Fault::Refuse);
        let ran = job.try_run(async |_| operator.force_revoke("j").await).await;
        assert_eq!(kind(ran), ErrorKind::LeaseLost);
        assert_eq!(job.status().await.unwrap().last_success, None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeated_release_is_false_if_another_had_the_key_before_it_began() {
    let sim = Sim::starting("00:00:00");
    let ((client, faults), other) = (sim.faulty().await, sim.client().await);
    let lease = take(&client, "x", &long()).await;
    other.force_revoke("x").await.unwrap();
    let _successor = take(&other, "x", &long()).await;
    sim.go_to("00:00:01").await;
    faults.next("release", Fault::Refuse);
    assert_eq!(lease.release().await, Ok(false));
}

#[tokio::test(start_paused = true)]
async fn a_longer_ttl_holds_after_a_renewal_that_was_never_answered_and_then_ends() {
    let sim = Sim::starting("00:00:00");
    let (client, faults) = sim.faulty().await;
    let lease = take(&client, "x", &ttl(secs(4)).auto_renew(false)).await;
    faults.next("renew", Fault::Refuse);
    lease.renew().await.unwrap();
    lease.renew_for(secs(600)).await.unwrap();
    sim.go_to("00:09:59").await;
    assert!(lease.is_held());
    sim.go_to("00:10:00.1").await;
    assert!(!lease.is_held() && client.holders("").await.unwrap().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn postgres_errors_that_pass_are_transient_and_a_success_is_recorded_after_them() {
    // A pooler's trouble, and the end of transaction_timeout.
    for fail in [
        "create or replace function fail() returns trigger language plpgsql as $$ begin raise sqlstate 'XX000'; end $$",
        "create or replace function fail() returns trigger language plpgsql as $$ begin raise sqlstate '25P04'; end $$",
    ] {
        let store = Store::empty(Kind::Postgres);
        let client = store.client().await;
        let job = client.job("j", rarely().attempts(3).ttl(secs(600))).unwrap();
        postgres::session(&store, fail).await;
        let stumble = "create trigger fail before insert or update on ticklease.ticklease_entries execute function fail()";
        let ran =
            job.try_run(async |_| Ok::<_, String>(postgres::session(&store, stumble).await)).await;
        assert!(matches!(ran, Ok(Ran::Succeeded(_))));
        assert!(client.try_acquire("x", &long()).await.unwrap_err().is_transient());

        postgres::session(&store, "drop function fail cascade").await;
        eventually!(job.status().await.unwrap().last_success.is_some());
        assert_eq!(reason(job.try_tick().await), SkipReason::AlreadyRan);
    }
}

/// A primary whose synchronous standby is down, with a client that connected before it went.
async fn primary_without_its_standby(timeout: std::time::Duration) -> (postgres::Postgres, Client) {
    let primary = postgres::Postgres::start("");
    let store = Store::at(Kind::Postgres, primary.url("postgres") + "?connections=2");
    exercise(&store.client().await).await;
    let client = store.builder().timeout(timeout).connect().await.unwrap();
    primary.sql("postgres", "alter system set synchronous_standby_names = 'gone'");
    primary.sql("postgres", "select pg_reload_conf()");
    // The setting takes effect a moment later. A commit then waits, until its wait is cancelled.
    let probe = "set application_name = 'probe'; create temporary table t (); select pg_logical_emit_message(true, '', '')";
    let cancel =
        "select count(pg_cancel_backend(pid)) from pg_stat_activity where wait_event = 'SyncRep'";
    let mut probes = Vec::new();
    eventually!({
        let mut psql = cli::Shell::new(None).program(process::tool("psql"));
        probes.push(psql.args(["-c", probe, &primary.url("postgres")]).spawn().unwrap());
        tokio::time::sleep(ms(200)).await;
        primary.sql("postgres", cancel) != "0"
    });
    (primary, client)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tick_whose_wait_for_the_postgres_standby_is_cancelled_is_not_granted() {
    let (primary, client) = primary_without_its_standby(secs(20)).await;
    let job = client.job("j", rarely()).unwrap();
    let attempt = tokio::spawn(async move { job.try_tick().await });
    eventually!({
        primary.sql(
            "postgres",
            "select pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'",
        );
        attempt.is_finished()
    });
    let error = attempt.await.unwrap().unwrap_err();
    assert!(error.is_transient() && error.message().contains("standby"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_wait_for_the_postgres_standby_do_not_pile_up_on_the_server() {
    let (primary, client) = primary_without_its_standby(secs(1)).await;
    let waiting = "select count(*) from pg_stat_activity where wait_event = 'SyncRep' and application_name = 'ticklease'";
    for n in 0..8 {
        assert!(client.pause(&n.to_string()).await.is_err());
        let count: u32 = primary.sql("postgres", waiting).parse().unwrap();
        assert!(count <= 2, "{count} of the server's processes wait");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_redis_replica_that_takes_writes_grants_nothing() {
    let primary = redis::Redis::start("");
    for (user, rights) in [("", "+role"), ("app:x@", "+role"), ("", "-role")] {
        let demoted = redis::Redis::start("replica-read-only no\nuser app on nopass ~* &* +@all");
        let url = format!("redis://{user}{}", demoted.address());
        let client = connect(&url).await.unwrap();
        // A right that is taken away while the client runs costs it no call.
        assert_eq!(demoted.cli(&format!("acl setuser default {rights}")), "OK");
        take(&client, "x", &long()).await.release().await.unwrap();

        demoted.cli(&format!("replicaof 127.0.0.1 {}", primary.0.port));
        let job = client.job("j", rarely()).unwrap();
        for error in [job.try_tick().await.unwrap_err(), connect(&url).await.unwrap_err()] {
            assert!(error.is_transient() && error.message().contains("replica"), "{error}");
        }
    }
}

#[tokio::test]
async fn an_outcome_that_a_later_release_recorded_keeps_its_word() {
    use ticklease_core::{Commit, Key, Write};
    let store = Store::named("memory");
    let record = r#"{"format":1,"schedule":{"every":"1h"},"last":{"tick":"2026-01-01T00:00:00Z","attempt":1,
        "trigger":"loop","lease":"","owner":"new","started":"2026-01-01T00:00:00Z","outcome":"deferred"}}"#;
    let write = Write::put(Key::new("k:j").unwrap(), record);
    store.coordinator().await.commit(&Commit::new(vec![], vec![write])).await.unwrap();
    let run = store.client().await.job_status("j").await.unwrap().unwrap().last_run;
    let run = serde_json::to_value(run).unwrap();
    assert_eq!([&run["outcome"], &run["outcome_name"]], ["unknown", "deferred"]);
}

#[tokio::test(start_paused = true)]
async fn a_candidate_that_stops_while_it_joins_is_not_listed_afterwards() {
    let sim = Sim::starting("00:00:00");
    let ((client, faults), other) = (sim.faulty().await, sim.client().await);
    let theirs = other.election("e", ticklease::ElectionOptions::new()).unwrap();
    let _leading = theirs.start(async |_| std::future::pending::<Result<(), String>>().await);
    eventually!(theirs.leader().await.unwrap().is_some());
    (0..2).for_each(|_| faults.next("acquire", Fault::DelayReply(secs(1))));
    let election = client.election("e", ticklease::ElectionOptions::new()).unwrap();
    let running = election.start(async |_| Ok::<_, String>(()));
    eventually!(faults.count("acquire") == 2);
    running.stop().await.unwrap();
    assert_eq!(election.members().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_target_with_the_greatest_turn_leaves_the_sweeps_their_order() {
    for turn in [u64::MAX, u64::MAX - 1, u64::MAX / 2] {
        let store = Store::named("memory");
        let ledger = store.client().await.ledger("l", ticklease::LedgerOptions::new()).unwrap();
        for target in ["a", "b", "c"] {
            ledger.put(target, &[1]).await.unwrap();
        }
        store.put("t:1:l/b", &serde_json::json!({ "format": 1, "turn": turn })).await;
        for _ in 0..2 {
            let probe = async |_| Ok::<_, String>(ticklease::Verdict::Unknown);
            let reports = ledger.sweep(&ticklease::SweepOptions::new(), probe).await.unwrap();
            assert!(reports.len() == 3 && reports.iter().all(|it| it.error.is_none()));
        }
        let targets =
            store.entries().await.into_iter().filter(|it| it.key.as_str().starts_with("t:"));
        let mut turns = Vec::from_iter(targets.map(|target| {
            let value = serde_json::from_slice::<serde_json::Value>(&target.value.unwrap().bytes);
            value.unwrap()["turn"].as_u64().unwrap()
        }));
        turns.sort_unstable();
        assert!(turns.is_sorted_by(|a, b| a < b) && turns[2] < 10, "{turn} became {turns:?}");
    }
}
