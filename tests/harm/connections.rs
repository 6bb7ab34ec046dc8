//! Connections stay few when the server is stuck, and are replaced when the network has lost them.

use ::mongodb::bson::doc;
use futures_util::future::join_all;
use tokio_util::task::AbortOnDropHandle;

use crate::support::{self, *};

/// Five replicas that keep trying, with callers that give up early among them. Returns the
/// greatest `count` seen until each has met a dozen errors.
async fn most_connections_while<G>(
    store: &Store,
    block: impl AsyncFnOnce() -> G,
    count: impl Fn() -> usize,
) -> usize {
    let connect = async |_| store.builder().timeout(secs(2)).connect().await;
    let mut clients = Vec::new();
    eventually!({
        clients.extend(connect(()).await);
        clients.len() == 5
    });
    let _blocked = block().await;
    let keep_trying = |client: Client| async move {
        let job = client.job("j", rarely()).unwrap();
        loop {
            let _ = tokio::join!(job.try_tick(), client.pause("other"));
            for _ in 0..5 {
                let _ = tokio::time::timeout(ms(20), client.holders("")).await;
            }
        }
    };
    let _tries: Vec<_> = clients
        .iter()
        .map(|it| AbortOnDropHandle::new(tokio::spawn(keep_trying(it.clone()))))
        .collect();
    let mut most = 0;
    eventually!({
        most = most.max(count());
        clients.iter().all(|client| client.metrics().store_errors >= 12)
    });
    most
}

#[tokio::test(flavor = "multi_thread")]
async fn a_locked_postgres_table_costs_no_more_connections() {
    let store = Store::empty(Kind::Postgres);
    let database = store.url.rsplit('/').next().unwrap();
    let query = format!(
        "select count(*) from pg_stat_activity where datname = '{database}' and application_name = 'ticklease'"
    );
    let lock =
        async || postgres::session(&store, "begin; lock table ticklease.ticklease_entries").await;
    let most = most_connections_while(&store, lock, || {
        postgres::SHARED.sql("postgres", &query).parse().unwrap()
    })
    .await;
    assert!(most <= 5 * 6, "{most} connections");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_paused_redis_costs_no_more_connections() {
    let redis = support::redis::Redis::start("");
    let pause = async || redis.cli("client pause 600000 write");
    let count = || redis.cli("client list").lines().count() - 1;
    let most = most_connections_while(&Store::at(Kind::Redis, redis.url()), pause, count).await;
    assert!(most <= 5 * 4, "{most} connections");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_locked_mongodb_costs_no_more_connections() {
    let mongo = support::mongodb::Mongo::replica_set(1);
    let lock = async || mongo.command(0, "admin", doc! { "fsync": 1, "lock": true }).unwrap();
    let count = || {
        let ours = doc! { "currentOp": 1, "$all": true, "appName": "ticklease" };
        mongo.command(0, "admin", ours).unwrap().get_array("inprog").unwrap().len()
    };
    let most = most_connections_while(&Store::at(Kind::MongoDb, mongo.url()), lock, count).await;
    assert!(most <= 5 * 2 * (8 + 2), "{most} connections");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_locked_sqlite_file_costs_no_more_connections() {
    use sqlx::{Connection, Executor};
    let store = Store::named("sqlite");
    let lock = async || {
        let mut session = sqlx::SqliteConnection::connect(&store.url).await.unwrap();
        session.execute("begin immediate").await.unwrap();
        session
    };
    let count = || {
        let links = std::fs::read_dir("/proc/self/fd")
            .unwrap()
            .filter_map(|fd| std::fs::read_link(fd.ok()?.path()).ok());
        links.filter(|link| store.url.ends_with(link.to_str().unwrap())).count()
    };
    let most = most_connections_while(&store, lock, count).await;
    assert!(most <= 5 + 1, "{most} descriptors");
}

/// Makes the client open all the connections that it keeps.
async fn fill_pool(store: &Store, client: &Client) {
    join_all((0..8).map(|_| store.exercise(client))).await;
}

on_stores! {
    [Server]

    async fn a_store_that_turns_connections_away_is_not_tried_by_every_call(store) {
        let check = async |is_lazy| {
            let (proxied, proxy) = store.proxied().await;
            let client = proxied.builder().lazy(is_lazy).connect().await.unwrap();
            let upstream = proxy.lead_to(0);
            proxy.reset();
            let (start, before) = (std::time::Instant::now(), proxy.connections());
            let results = join_all((0..200).map(|_| client.holders(""))).await;
            assert!(results.iter().all(|it| it.as_ref().is_err_and(|it| it.is_transient())));
            // Each of a pool's places may try before a failure is known, and a driver may dial twice.
            let most = 2 * (10 + start.elapsed().as_millis() as usize / 50);
            let made = proxy.connections() - before;
            assert!((1..=most).contains(&made), "{made} connections, not 1 to {most}");
            proxy.lead_to(upstream);
            client.holders("").await.unwrap();
        };
        tokio::join!(check(false), check(true));
    }

    async fn a_try_gets_a_new_connection_in_time_when_the_open_ones_are_forgotten(store) {
        let (proxied, proxy) = store.proxied().await;
        let client = proxied.builder().timeout(secs(12)).connect().await.unwrap();
        fill_pool(&store, &client).await;
        proxy.silence_open();
        let ran = client.job("j", rarely()).unwrap().try_run(async |_| Ok::<_, String>(())).await;
        assert!(matches!(ran, Ok(Ran::Succeeded(()))), "{ran:?}");
    }

    async fn a_lease_lasts_when_the_open_connections_are_forgotten(store) {
        let (proxied, proxy) = store.proxied().await;
        let client = proxied.builder().timeout(store.within_reach(secs(5))).connect().await.unwrap();
        fill_pool(&store, &client).await;
        let (lease, before) = (take(&client, "x", &ttl(store.within_reach(secs(6)))).await, client.metrics().renewals);
        proxy.silence_open();
        eventually!(client.metrics().renewals > before || !lease.is_held());
        assert!(lease.is_held());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_redis_cluster_is_found_when_the_node_in_the_url_has_stopped() {
    let mut nodes = support::redis::Redis::cluster();
    nodes.iter().for_each(|node| _ = node.cli("config set cluster-require-full-coverage no"));
    let namespace = unique("t");
    let is_owner = |node: &support::redis::Redis| {
        !node.cli(&format!("exists {{{namespace}}}")).starts_with("MOVED")
    };
    let named = nodes.iter().position(|node| !is_owner(node)).unwrap();
    let url = format!("redis+cluster://{}", nodes[named].address());
    let store = Store { namespace, ..Store::at(Kind::Redis, url) };
    let lease = take(&store.client().await, "x", &long()).await;
    nodes[named].0.kill();
    lease.renew().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_redis_master_is_found_when_the_sentinel_in_the_url_has_stopped() {
    let master = support::redis::Redis::start("");
    let (mut named, _other) = (master.sentinel(), master.sentinel());
    eventually!(named.cli("sentinel sentinels main").contains("port"));
    let client = connect(&format!("redis+sentinel://{}/main", named.address())).await.unwrap();
    let lease = take(&client, "x", &long()).await;
    named.0.kill();
    lease.renew().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mongodb_primary_is_found_when_the_member_in_the_url_has_stopped() {
    let mut mongo = support::mongodb::Mongo::replica_set(3);
    let named = (mongo.await_primary() + 1) % 3;
    let client =
        connect(&format!("mongodb://127.0.0.1:{}/app", mongo.members[named].port)).await.unwrap();
    let lease = take(&client, "x", &long()).await;
    mongo.members[named].kill();
    lease.renew().await.unwrap();
}
