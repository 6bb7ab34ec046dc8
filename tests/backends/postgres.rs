use futures_util::future::join_all;

use super::disconnect::with_disconnect;
use super::{PASSWORD, assert_password_is_checked, assert_tls_is_checked};
use crate::support::{
    cli::*,
    postgres::{Postgres, SHARED},
    process::free_port,
    *,
};

fn own_database() -> (String, Store) {
    let database = SHARED.new_database();
    let store = Store::at(Kind::Postgres, SHARED.url(&database));
    (database, store)
}

#[tokio::test]
async fn pasted_urls_connect() {
    let (port, socket, dead) =
        (SHARED.server.port, SHARED.folder.display().to_string(), free_port());
    let mut urls = vec![
        format!(
            "postgresql://postgres@127.0.0.1:{port}/postgres?sslmode=disable&connect_timeout=10"
        ),
        format!(
            "jdbc:postgresql://127.0.0.1:{port}/postgres?user=postgres&password=x&ApplicationName=app"
        ),
        format!("postgresql+psycopg://postgres@localhost:{port}/postgres"),
        format!(
            "host=127.0.0.1 port = {port} dbname='postgres' user=postgres password='a b\\'c:d'"
        ),
        format!(
            "postgres://postgres@127.0.0.1:{dead},127.0.0.1:{port}/postgres?target_session_attrs=read-write"
        ),
        format!("host=127.0.0.1,127.0.0.1 port={dead},{port} user=postgres"),
        format!("postgres:///postgres?host={socket}&port={port}&user=postgres"),
        format!("postgres://postgres@{}:{port}/postgres", socket.replace('/', "%2F")),
        format!("  POSTGRES://postgres@127.0.0.1:{port}\n"),
        format!("postgres://postgres@[::ffff:127.0.0.1]:{port}/postgres?schema=My-Jobs"),
    ];
    urls.retain(|url| {
        !url.contains("[::") || std::net::TcpStream::connect(("::ffff:127.0.0.1", port)).is_ok()
    });
    for url in urls {
        exercise(&connect(&url).await.unwrap_or_else(|error| panic!("{url}: {error}"))).await;
    }
}

#[tokio::test]
async fn passwords_and_tls_are_checked() {
    let (role, port) = (unique("role"), SHARED.server.port);
    SHARED
        .sql("postgres", &format!("create role {role} superuser login password '{}'", PASSWORD.0));
    assert_password_is_checked(&format!(
        "postgres://{role}:{}@127.0.0.1:{port}/postgres",
        PASSWORD.1
    ))
    .await;
    assert_tls_is_checked(&(SHARED.url("postgres") + "?sslmode=verify-full&sslrootcert=CA")).await;
}

#[tokio::test]
async fn a_role_without_ddl_rights_is_pointed_to_the_schema_and_then_works() {
    let ((database, store), role) = (own_database(), unique("role"));
    SHARED.sql(&database, &format!("create role {role} login password 'x'"));
    let url = store.url.replace("postgres@", &format!("{role}:x@"));
    let script = Shell::new(None).run("schema", "").await.success();
    let grants: Vec<&str> = script.lines().filter_map(|line| line.strip_prefix("--   ")).collect();
    for step in [script.repeat(2), grants.concat().replace(" app;", &format!(" {role};"))] {
        let error = connect(&url).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::Auth && error.message().contains("ticklease schema"),
            "{error}"
        );
        SHARED.sql(&database, &step);
    }
    Store::at(Kind::Postgres, url).assert_conforms().await;
}

#[tokio::test]
async fn unusual_defaults_of_the_database_change_nothing() {
    let database = unique("db");
    SHARED.sql(
        "postgres",
        &format!("create database {database} encoding 'LATIN1' template template0"),
    );
    for setting in [
        "default_transaction_isolation = serializable",
        "standard_conforming_strings = off",
        "bytea_output = escape",
        "datestyle = german",
        "search_path = ''",
    ] {
        SHARED.sql(&database, &format!("alter database {database} set {setting}"));
    }
    let store = Store::at(Kind::Postgres, SHARED.url(&database));
    let jobs = store.clients::<10>().await.map(|client| client.job("j", rarely()).unwrap());
    let attempts = join_all(jobs.iter().map(|job| job.try_tick())).await;
    assert_eq!(
        attempts.iter().filter(|attempt| attempt.as_ref().unwrap().skipped().is_none()).count(),
        1
    );
    store.assert_conforms().await;
}

#[tokio::test]
async fn behind_pgbouncer_in_transaction_mode_all_works_but_release_on_disconnect() {
    let (database, _) = own_database();
    let through = |pooler: &process::Server| {
        Store::at(
            Kind::Postgres,
            format!("postgres://postgres@127.0.0.1:{}/{database}", pooler.port),
        )
    };
    let (pooler, session_pooler) = (SHARED.pgbouncer("transaction"), SHARED.pgbouncer("session"));
    let (store, fences) = (through(&pooler), Log::new());
    let turns = store.clients::<5>().await.map(async |client| {
        let lease = client.acquire("x", None, &long()).await.unwrap();
        fences.push(lease.fence());
        assert_eq!(client.holders("x").await.unwrap()[0].lease_id, lease.id());
    });
    join_all(turns).await;
    assert!(fences.len() == 5 && fences.all().is_sorted());
    store.assert_conforms().await;

    let error = connect(&with_disconnect(&store).url).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Unsupported && error.message().contains("pooler"),
        "{error}"
    );
    exercise(&with_disconnect(&through(&session_pooler)).client().await).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_process_that_runs_one_tick_logs_in_checks_reads_claims_and_releases_in_a_round_trip_each()
 {
    let (_, store) = own_database();
    store.client().await;
    let (store, proxy) = Store { url: store.url + "?sslmode=disable", ..store }.proxied().await;
    let line = "tick j --every 30d --ttl 1h --timeout 60s";
    assert_eq!(Shell::new(Some(&store)).run(line, "echo ran").await.success(), "ran\n");
    assert_eq!(proxy.round_trips(), 5);
}

#[tokio::test]
async fn leases_tie_up_no_connections_and_the_set_up_lock_blocks_no_job() {
    let (database, store) = own_database();
    let (client, options) = (store.client().await, ttl(secs(6)));
    let leases = join_all((0..300).map(|n| take(&client, n.to_string(), &options))).await;
    eventually!(client.metrics().renewals >= 300);
    let count = format!(
        "select count(*) from pg_stat_activity where datname = '{database}' and application_name = 'ticklease'"
    );
    assert!(
        SHARED.sql("postgres", &count).parse::<u32>().unwrap() <= 6
            && leases.iter().all(Lease::is_held)
    );

    let hold_lock =
        format!("select pg_advisory_lock({}), pg_sleep(600)", i64::from_be_bytes(*b"tickleas"));
    let _setting_up = Shell::new(None)
        .program(process::tool("psql"))
        .args(["-c", &hold_lock, &store.url])
        .spawn()
        .unwrap();
    let locker = "select pid from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()";
    eventually!(!SHARED.sql(&database, locker).is_empty());
    exercise(&store.client().await).await;
    SHARED.sql(&database, &locker.replace("select pid", "select pg_terminate_backend(pid)"));
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let (database, store) = own_database();
    store.client().await;
    SHARED.sql(&database, "update ticklease.ticklease_store set format = 2");
    assert_eq!(kind(connect(&store.url).await), ErrorKind::IncompatibleStore);
}

#[tokio::test]
async fn when_the_primary_turns_read_only_the_client_finds_the_new_one() {
    let old = Postgres::start("");
    exercise(&connect(&old.url("postgres")).await.unwrap()).await;
    let new = old.standby();
    let url = format!(
        "postgres://postgres@127.0.0.1:{},127.0.0.1:{}/postgres",
        new.server.port, old.server.port
    );
    let client = connect(&url).await.unwrap();
    let lease = take(&client, "x", &long()).await;
    eventually!(
        new.sql(
            "postgres",
            "select count(*) from ticklease.ticklease_entries where lease is not null"
        ) == "1"
    );

    old.sql("postgres", "alter system set default_transaction_read_only = on");
    old.sql("postgres", "select pg_reload_conf()");
    eventually!(client.holders("").await.is_err_and(|error| error.message().contains("read-only")));
    new.sql("postgres", "select pg_promote()");
    lease.renew().await.unwrap();
    exercise(&client).await;
}

#[tokio::test]
async fn a_grant_survives_a_crash_even_if_the_server_commits_asynchronously() {
    let mut postgres = Postgres::start("-c synchronous_commit=off -c wal_writer_delay=10s");
    let client = connect(&postgres.url("postgres")).await.unwrap();
    // A key's first lease takes another path than its later ones.
    take(&client, "j", &long()).await.release().await.unwrap();
    take(&client, "j", &long()).await.release().await.unwrap();
    let tick = won(client.job("j", rarely().ttl(secs(600))).unwrap().try_tick().await);
    postgres.server.restart();
    postgres.await_ready();
    assert!(tick.release().await.unwrap());
    assert!(take(&client, "j", &long()).await.fence() > tick.fence());
}
