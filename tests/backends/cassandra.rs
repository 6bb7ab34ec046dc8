//! Connecting to Cassandra: logins, TLS, data centres, and the table.

use std::fs;

use futures_util::future::join_all;
use ticklease::Severity;

use super::{PASSWORD, assert_password_is_checked, assert_tls_is_checked};
use crate::support::{
    cassandra::{SHARED, cql, in_namespace, table},
    certs::CERTS,
    cli::Shell,
    process::{free_port, scratch},
    *,
};

/// A new role that may read and write the store's table, which this creates.
async fn role_for(store: &Store, password: &str) -> String {
    let role = unique("app");
    cql(&format!("CREATE ROLE {role} WITH LOGIN = true AND PASSWORD = '{password}'")).await;
    let printed = Shell::new(None).run(&format!("schema --url {}", store.url), "").await.success();
    let (comments, create) = printed.split_at(printed.find("CREATE").unwrap());
    cql(create).await;
    for grant in comments.lines().filter_map(|line| line.strip_prefix("--   ")) {
        cql(&grant.replace(" TO app;", &format!(" TO {role}"))).await;
    }
    role
}

fn logged_in(store: &Store, login: &str) -> String {
    store.url.replace("cassandra:cassandra@", login)
}

async fn complaints(client: &Client) -> Vec<&'static str> {
    let findings = client.doctor().await.unwrap().into_iter();
    // A loaded machine is slow.
    let complaints = findings.filter(|it| it.severity != Severity::Ok && it.check != "latency");
    complaints.map(|it| it.check).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_role_works_with_what_the_printed_schema_grants_and_is_told_of_a_missing_table() {
    let store = Store::empty(Kind::Cassandra);
    let login = format!("{}:{}@", role_for(&store, PASSWORD.0).await, PASSWORD.1);
    assert_password_is_checked(&logged_in(&store, &login)).await;
    let limited = connect(&logged_in(&store, &login)).await.unwrap();
    assert_eq!(complaints(&limited).await, ["replication", "settings"]);

    let error = connect(&logged_in(&Store::empty(Kind::Cassandra), &login)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Auth, "{error}");
    assert!(["is missing", "ticklease schema"].iter().all(|it| error.message().contains(it)));
    let error = connect(&logged_in(&store, "")).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Auth && error.message().contains("give a user"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replaced_password_file_is_read_for_the_next_connection() {
    let store = Store::empty(Kind::Cassandra);
    let (role, file) = (role_for(&store, "first").await, scratch().join("password"));
    fs::write(&file, "first\n").unwrap();
    let (store, proxy) = Store { url: logged_in(&store, ""), ..store }.proxied().await;
    let client = store.builder().user(&role).password_file(&file).connect().await.unwrap();
    store.exercise(&client).await;

    cql(&format!("ALTER ROLE {role} WITH PASSWORD = 'second'")).await;
    eventually!({
        proxy.reset();
        let listed = client.holders("").await;
        listed.is_err_and(|error| error.is_transient() && error.message().contains("password"))
    });
    fs::write(&file, "second\n").unwrap();
    eventually!(client.holders("").await.is_ok());
    store.exercise(&client).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn tls_checks_the_authority_and_the_name_and_gives_the_clients_certificate() {
    let url = SHARED.url().replace("cassandra://", "cassandras://");
    let identified = format!("{url}?cert={}&key={}&cacert=", CERTS.cert, CERTS.key);
    assert_tls_is_checked(&format!("{identified}CA")).await;
    let trusting = identified + &CERTS.ca;
    exercise(&connect(&format!("{trusting}&tls_name=localhost")).await.unwrap()).await;
    let error = connect(&format!("{trusting}&tls_name=another")).await.unwrap_err();
    assert!(error.message().contains(r#"not valid for name "another""#), "{error}");
    assert!(connect(&format!("{url}?cacert={}", CERTS.ca)).await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn it_keeps_to_its_data_centre_and_the_doctor_says_what_is_weak() {
    let url = SHARED.url();
    assert_eq!(complaints(&connect(&url).await.unwrap()).await, ["replication", "durability"]);
    let local = format!("{url}?datacenter=datacenter1&serial_consistency=LOCAL_SERIAL");
    let client = connect(&local).await.unwrap();
    exercise(&client).await;
    assert_eq!(complaints(&client).await, ["replication", "consistency", "durability"]);
    let error = connect(&format!("{url}?datacenter=mars")).await.unwrap_err();
    assert!(error.message().contains(r#""datacenter1", not "mars""#), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_host_that_is_down_is_passed_over_and_a_keyspace_is_named_as_in_cql() {
    let down = format!("@127.0.0.1:{},", free_port());
    let url = SHARED.url().replace('@', &down).replace("/ticklease", "/TickLease/");
    exercise(&connect(&format!("jdbc:{url}")).await.unwrap()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_too_slow_to_open_a_session_within_the_timeout_still_serves_calls() {
    let (store, proxy) = Store::shared(Kind::Cassandra).proxied().await;
    let client = store.builder().timeout(secs(2)).lazy(true).connect().await.unwrap();
    eventually!(client.holders("").await.is_ok());
    // A listing's two round trips then take 0.6 s on average, and a new session over 4 s.
    proxy.delay_by_up_to(ms(300));
    proxy.reset();
    eventually!(client.holders("").await.is_ok());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_missing_keyspace_is_named_and_not_created() {
    let error = connect(&SHARED.url().replace("/ticklease", "/absent")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    assert!(error.message().contains(r#"CREATE KEYSPACE "absent""#), "{error}");
    let found = cql("SELECT * FROM system_schema.keyspaces WHERE keyspace_name = 'absent'").await;
    assert_eq!(found.into_rows_result().unwrap().rows_num(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_keyspace_with_capitals_needs_quotes_and_the_doctor_sees_its_weak_settings() {
    let replication = "{'class': 'NetworkTopologyStrategy', 'replication_factor': 3}";
    cql(&format!(
        r#"CREATE KEYSPACE "MyApp" WITH replication = {replication} AND durable_writes = false"#
    ))
    .await;
    let error = connect(&SHARED.url().replace("/ticklease", "/MyApp")).await.unwrap_err();
    assert!(error.message().contains(r#"but "MyApp" does"#), "{error}");

    let store = Store::at(Kind::Cassandra, SHARED.url().replace("/ticklease", r#"/"MyApp""#));
    let findings = store.coordinator().await.diagnose().await.unwrap();
    for words in ["has only 1 of the nodes", "skip the commit log"] {
        assert!(findings.iter().any(|it| it.message.contains(words)), "{findings:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn clients_that_start_together_create_one_table() {
    let store = Store::empty(Kind::Cassandra);
    let (clients, options) = (store.clients::<6>().await, long());
    let tries = join_all(clients.iter().map(|client| client.try_acquire("x", &options))).await;
    assert_eq!(tries.iter().filter(|it| matches!(it, Ok(Attempt::Granted(_)))).count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_later_format_and_another_programs_table_are_refused() {
    let store = Store::shared(Kind::Cassandra);
    let client = store.client().await;
    store.exercise(&client).await;
    let (ours, rows) = (table(&store), in_namespace(&store));
    cql(&format!("UPDATE {ours} SET format = 2 {rows} AND key = '' IF EXISTS")).await;
    assert_eq!(kind(client.try_acquire("x", &long()).await), ErrorKind::IncompatibleStore);
    assert_eq!(kind(store.builder().connect().await), ErrorKind::IncompatibleStore);
    assert_eq!(
        kind(connect(&format!("{}?table=probe", store.url)).await),
        ErrorKind::IncompatibleStore
    );
}
