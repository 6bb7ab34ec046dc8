//! A client that works through the service's own `PgPool`.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use sqlx::{
    AssertSqlSafe, Connection, Executor, PgConnection, PgPool, Row, postgres::PgPoolOptions,
};
use ticklease::{ClientBuilder, IntoSqlPool, Severity, SqlConnection, SqlError, SqlPool};
use ticklease_conformance::Suite;
use ticklease_core::{Backend, Coordinator, PoolTarget, Result, Target, async_trait};

use crate::support::{postgres::*, *};

fn pool_of(store: &Store, size: u32) -> PgPool {
    let options = store.url.parse::<sqlx::postgres::PgConnectOptions>().unwrap();
    // PgBouncer refuses a connection that sets extra_float_digits.
    let options = options.extra_float_digits(None).application_name(&store.namespace);
    PgPoolOptions::new().max_connections(size).acquire_timeout(PATIENCE).connect_lazy_with(options)
}

fn builder(store: &Store, pool: &PgPool) -> ClientBuilder {
    Client::builder_for_pool(pool.clone()).namespace(&store.namespace).timeout(secs(20))
}

async fn client_on(store: &Store, size: u32) -> (Client, PgPool) {
    let pool = pool_of(store, size);
    (builder(store, &pool).connect().await.unwrap(), pool)
}

fn in_use(pool: &PgPool) -> usize {
    (pool.size() as usize).saturating_sub(pool.num_idle())
}

/// Lets the conformance suite, which opens URLs, open the pool.
struct ThroughPool(PgPool);

#[async_trait]
impl Backend for ThroughPool {
    fn schemes(&self) -> &[&str] {
        &["postgres"]
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        let pool = self.0.clone().into_sql_pool();
        let target = PoolTarget::new(pool, target.namespace.clone(), target.timeout);
        ticklease::registry().backend_for_pool("PostgreSQL")?.open_pool(&target).await
    }
}

async fn assert_conforms(store: &Store) {
    let report = Suite::new(&ThroughPool(pool_of(store, 30)), &store.url).run().await;
    assert!(report.is_complete_pass(), "{report}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn it_conforms_on_a_database_that_it_sets_up() {
    assert_conforms(&Store::empty(Kind::Postgres)).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn it_conforms_behind_pgbouncer_on_a_database_with_unusual_defaults() {
    let database = SHARED.new_database();
    for setting in ["default_transaction_isolation = serializable", "search_path = ''"] {
        SHARED.sql(&database, &format!("alter database {database} set {setting}"));
    }
    let pgbouncer = SHARED.pgbouncer("transaction");
    let url = format!("postgres://postgres@127.0.0.1:{}/{database}", pgbouncer.port);
    assert_conforms(&Store::at(Kind::Postgres, url)).await;
}

#[tokio::test]
async fn it_shares_a_job_with_clients_that_have_a_url() {
    let store = Store::shared(Kind::Postgres);
    let mut clients = Vec::from(store.clients::<2>().await);
    for _ in 0..3 {
        clients.push(client_on(&store, 2).await.0);
    }
    let jobs: Vec<_> = clients.iter().map(|client| client.job("j", rarely()).unwrap()).collect();
    let attempts = join_all(jobs.iter().map(|job| job.try_tick())).await;
    assert_eq!(attempts.iter().filter(|it| it.as_ref().unwrap().skipped().is_none()).count(), 1);
    assert_eq!(clients[4].store(), "the service's pool");
    let findings = clients[4].doctor().await.unwrap();
    assert!(findings.iter().all(|it| it.severity != Severity::Error), "{findings:?}");
    assert!(findings.iter().any(|it| it.message.starts_with("revision")), "{findings:?}");
}

#[tokio::test]
async fn it_uses_the_schema_that_it_is_given() {
    let store = Store::empty(Kind::Postgres);
    let pool = pool_of(&store, 2);
    let client = builder(&store, &pool).schema("My-Jobs").connect().await.unwrap();
    let _lease = take(&client, "k", &long()).await;
    let by_url = Store { url: format!("{}?schema=My-Jobs", store.url), ..store.clone() };
    assert_eq!(reason(by_url.client().await.try_acquire("k", &long()).await), SkipReason::Busy);
    for refused in [
        builder(&store, &pool).schema("a\"b"),
        builder(&store, &pool).password("secret"),
        store.builder().schema("jobs"),
    ] {
        assert_eq!(kind(refused.connect().await), ErrorKind::InvalidArgument);
    }
}

#[tokio::test]
async fn it_keeps_a_connection_only_while_it_holds_a_lease() {
    let store = Store::shared(Kind::Postgres);
    let (client, pool) = client_on(&store, 3).await;
    let lease = take(&client, "k", &long()).await;
    assert_eq!(reason(client.try_acquire("k", &long()).await), SkipReason::Busy);
    eventually!(in_use(&pool) == 1);
    assert!(lease.release().await.unwrap());
    eventually!(in_use(&pool) == 0);

    let _expires = take(&client, "brief", &ttl(secs(2)).auto_renew(false)).await;
    eventually!(in_use(&pool) == 0);

    let _open = take(&client, "k", &long()).await;
    client.close().await.unwrap();
    tokio::time::timeout(PATIENCE, pool.close()).await.expect("a connection was not given back");
}

#[tokio::test]
async fn a_lease_is_renewed_and_released_while_the_service_has_emptied_its_pool() {
    let store = Store::shared(Kind::Postgres);
    let (client, pool) = client_on(&store, 2).await;
    let tick = won(client.job("j", rarely()).unwrap().try_tick().await);
    let _last = pool.acquire().await.unwrap();
    assert!(pool.try_acquire().is_none());

    let reads = join_all((0..20).map(|_| client.job_status("j")));
    let (reads, renewed) = tokio::join!(reads, tick.renew());
    assert!(reads.iter().all(Result::is_ok) && renewed.is_ok());
    tick.save_checkpoint(b"1").await.unwrap();
    assert!(tick.release().await.unwrap());
    pool.acquire().await.unwrap();
}

#[tokio::test]
async fn a_pool_that_is_exhausted_or_closed_is_named_and_costs_no_tick() {
    let store = Store::shared(Kind::Postgres);
    let (patient, pool) = client_on(&store, 1).await;
    let client = builder(&store, &pool).timeout(secs(1)).lazy(true).connect().await.unwrap();
    eventually!(client.job_status("j").await.is_ok());

    let only = pool.acquire().await.unwrap();
    let job = client.job("j", rarely()).unwrap();
    // On a busy machine the client's own timeout can come first.
    eventually!(job.try_tick().await.unwrap_err().message().contains("pool is exhausted"));
    drop(only);
    assert!(won(patient.job("j", rarely()).unwrap().try_tick().await).release().await.unwrap());

    pool.close().await;
    let error = patient.try_acquire("k", &long()).await.unwrap_err();
    assert!(error.is_transient() && error.message().contains("closed pool"), "{error}");
}

#[tokio::test]
async fn a_transaction_that_rolls_back_undoes_no_grant_and_the_session_is_left_as_it_was() {
    let store = Store::shared(Kind::Postgres);
    let (client, pool) = client_on(&store, 2).await;
    let transaction = pool.begin().await.unwrap();
    let job = client.job("j", rarely()).unwrap();
    assert!(won(job.try_tick().await).release().await.unwrap());
    let changed = "select count(*)::text from pg_settings where source = 'session'";
    assert_eq!(pool.fetch_one(changed).await.unwrap().get::<String, _>(0), "0");
    transaction.rollback().await.unwrap();
    assert_eq!(reason(job.try_tick().await), SkipReason::AlreadyRan);
}

/// Lends connections on which it has run some statements.
struct Careless(String, &'static str);

struct Plain(PgConnection);

#[async_trait]
impl SqlPool for Careless {
    async fn borrow(&self) -> Result<Box<dyn SqlConnection>, SqlError> {
        let mut connection = Plain(PgConnection::connect(&self.0).await.unwrap());
        connection.execute(self.1).await?;
        Ok(Box::new(connection))
    }
}

#[async_trait]
impl SqlConnection for Plain {
    async fn query(&mut self, statement: &str) -> Result<String, SqlError> {
        Ok(self.0.fetch_one(sqlx::raw_sql(AssertSqlSafe(statement))).await.unwrap().get(0))
    }

    async fn execute(&mut self, statements: &str) -> Result<(), SqlError> {
        self.0.execute(sqlx::raw_sql(AssertSqlSafe(statements))).await.unwrap();
        Ok(())
    }

    fn discard(&mut self) {}
}

#[tokio::test]
async fn a_connection_that_is_in_a_transaction_or_read_only_is_refused() {
    let store = Store::shared(Kind::Postgres);
    for (statement, complaint) in
        [("begin", "autocommit"), ("set default_transaction_read_only = on", "read-only")]
    {
        let pool = Arc::new(Careless(store.url.clone(), statement));
        let connect = Client::builder_for_pool(pool).timeout(secs(20)).connect();
        let error = connect.await.unwrap_err();
        assert!(error.message().contains(complaint), "{error}");
    }
}

#[tokio::test]
async fn a_locked_table_keeps_no_connection_waiting_and_a_locked_key_costs_no_other_lease() {
    let store = Store::empty(Kind::Postgres);
    let pool = pool_of(&store, 10);
    let client = builder(&store, &pool).timeout(secs(4)).lazy(true).connect().await.unwrap();
    eventually!(client.job_status("j").await.is_ok());
    let table = session(&store, "begin; lock table ticklease.ticklease_entries").await;
    eventually!(client.job_status("j").await.unwrap_err().message().contains("lock timeout"));
    drop(table);

    let client = builder(&store, &pool).connect().await.unwrap();
    let options = ttl(secs(6));
    let (locked, other) = tokio::join!(take(&client, "a", &options), take(&client, "b", &options));
    let _lock = store.kind.lock_entries(&store, &["k:a".into()]).await;
    eventually!(!locked.is_held());
    assert!(other.is_held());
}

#[tokio::test]
async fn a_connection_that_goes_silent_is_closed_and_the_lease_lives_on() {
    let (store, proxy) = Store::shared(Kind::Postgres).proxied().await;
    let options =
        PgPoolOptions::new().test_before_acquire(false).idle_timeout(Duration::from_millis(200));
    let pool = options.connect_lazy(&store.url).unwrap();
    let client = builder(&store, &pool).timeout(secs(6)).connect().await.unwrap();
    let lease = take(&client, "k", &long()).await;
    eventually!(pool.size() == 1);
    proxy.silence_open();
    eventually!(lease.renew().await.is_ok());
    assert!(lease.release().await.unwrap());
}
