//! MySQL and MariaDB: logins, TLS, rights, locks, and the service's pool.

use std::{fs, sync::Arc};

use futures_util::future::join_all;
use sqlx::{Executor, Row, mysql::MySqlPoolOptions};
use ticklease::Severity;
use ticklease_core::{
    Acquire, Commit, Condition, Key, LeaseId, Page, Read, Release, Renewal, Write,
};

use super::{PASSWORD, assert_password_is_checked, assert_tls_is_checked};
use crate::support::{
    cli::Shell,
    mysql::{MARIADB, MYSQL, MySql, session},
    process::{checkout, scratch},
    *,
};

/// Makes a test of each function for each of the two servers. It gets a database of its own.
macro_rules! on_both {
    ($(async fn $name:ident($server:ident, $database:ident) $body:block)*) => {$(
        async fn $name($server: &MySql, $database: &str) $body

        mod $name {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn mysql() {
                super::$name(&super::MYSQL, &super::MYSQL.new_database()).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn mariadb() {
                super::$name(&super::MARIADB, &super::MARIADB.new_database()).await;
            }
        }
    )*};
}

/// Both servers have the traits of the one that is in the list of stores.
fn store(url: String) -> Store {
    Store::at(Kind::MariaDb, url)
}

/// Returns the user's name, which is the database's.
fn create_user(server: &MySql, database: &str, rights: &str) -> String {
    let user = format!("{database}@'%'");
    server.sql(database, &format!("create user {user} identified by '{}'", PASSWORD.0));
    server.sql(database, &rights.replace(" to app", &format!(" to {user}")));
    format!("{database}:{}", PASSWORD.1)
}

async fn complaints(client: &Client) -> Vec<String> {
    let findings = client.doctor().await.unwrap().into_iter();
    findings.filter(|it| it.severity != Severity::Ok).map(|it| it.check.into()).collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn mysql_8_keeps_the_contract() {
    let database = MYSQL.new_database();
    let store = store(MYSQL.url(&database));
    let count = move |namespace: ticklease_core::Namespace| {
        let namespace = namespace.as_str();
        let count =
            format!("select count(*) from ticklease_entries where namespace = '{namespace}'");
        std::future::ready(MYSQL.sql(&database, &count).parse().unwrap())
    };
    store.assert_conforms_with(|suite| suite.count_stored(count)).await;
}

on_both! {
    async fn an_operation_takes_one_round_trip_or_two_with_a_purge(server, database) {
        let (store, proxy) = store(server.url(database) + "?ssl-mode=DISABLED").proxied().await;
        let (store, id) = (store.coordinator().await, LeaseId::new(7));
        let keys: Arc<[Key]> = (0..64).map(|n| Key::new(&n.to_string()).unwrap()).collect();
        let renewals = [Renewal::new(id, keys.clone(), secs(600)), Renewal::new(LeaseId::new(8), [Key::new("z").unwrap()], secs(600))];
        // Renewals have a connection of their own, which this opens.
        store.renew(&renewals[1..]).await.unwrap();
        let mut before = proxy.round_trips();
        let mut taken = || proxy.round_trips() - std::mem::replace(&mut before, proxy.round_trips());

        store.acquire(&Acquire::new(id, keys.clone(), secs(600))).await.unwrap();
        assert_eq!(taken(), 2);
        assert_eq!((store.renew(&renewals).await.unwrap().outcome, taken()), (vec![true, false], 1));
        let writes = keys.iter().map(|key| Write::put(key.clone(), "value")).collect();
        store.commit(&Commit::new(vec![Condition::Held(keys[0].clone(), id)], writes)).await.unwrap();
        assert!((1..=2).contains(&taken()));
        assert_eq!((store.read(&Read::Keys(keys.to_vec())).await.unwrap().outcome.len(), taken()), (64, 1));
        for limit in [10, 64, 100] {
            let page = store.read(&Read::Page(Page::new("", None, limit))).await.unwrap().outcome;
            assert_eq!((page.len(), taken()), (limit.min(64), 1));
        }
        assert_eq!((store.revoke(&keys[0]).await.unwrap().outcome.is_some(), taken()), (true, 1));
        store.release(&Release::new(id, keys)).await.unwrap();
        assert_eq!(taken(), 1);
    }

    async fn values_that_do_not_fit_in_one_answer_are_read_whole(server, database) {
        let store = store(server.url(database) + "?ssl-mode=DISABLED").coordinator().await;
        let keys: Vec<Key> = (10..35).map(|n| Key::new(&n.to_string()).unwrap()).collect();
        store.commit(&Commit::new(vec![], keys.iter().map(|key| Write::put(key.clone(), "")).collect())).await.unwrap();
        server.sql(database, "update ticklease_entries set value = repeat('v', 262144), value_bytes = 262144");
        for query in [Read::Keys(keys.clone()), Read::Page(Page::new("", None, 100))] {
            let entries = store.read(&query).await.unwrap().outcome;
            assert!(entries.iter().map(|entry| &entry.key).eq(&keys));
            assert!(entries.iter().all(|entry| entry.value_bytes() == 262_144));
        }
    }

    async fn the_default_login_works_with_and_without_tls_and_by_socket(server, database) {
        let url = server.url_as(&create_user(server, database, "grant all on * to app"), database);
        for options in ["ssl-mode=DISABLED", "ssl-mode=REQUIRED", &format!("socket={}", server.socket.display())] {
            // MySQL checks a password in a shorter way once it has seen it.
            server.sql(database, "flush privileges");
            exercise(&connect(&format!("{url}?{options}")).await.unwrap()).await;
        }
        assert_password_is_checked(&url).await;
    }

    async fn tls_checks_the_server_and_shows_the_clients_certificate(server, database) {
        assert_tls_is_checked(&format!("{}?ssl-mode=VERIFY_IDENTITY&ssl-ca=CA", server.url(database))).await;
        let wrong = connect(&format!("{}?ssl_ca={}", server.url(database), certs::CERTS.wrong_ca)).await;
        assert!(wrong.unwrap_err().message().contains("TLS failed"));

        let url = server.url_as(&create_user(server, database, "grant all on * to app"), database);
        server.sql(database, &format!("alter user {database}@'%' require x509"));
        assert_eq!(kind(connect(&url).await), ErrorKind::Auth);
        let (cert, key) = (&certs::CERTS.cert, &certs::CERTS.key);
        exercise(&connect(&format!("{url}?ssl-cert={cert}&ssl-key={key}")).await.unwrap()).await;
    }

    async fn a_replaced_password_file_is_read_for_the_next_connection(server, database) {
        create_user(server, database, "grant all on * to app");
        let file = scratch().join("password");
        fs::write(&file, format!("{}\r\n", PASSWORD.0)).unwrap();
        let (store, proxy) = store(server.url_as(database, database)).proxied().await;
        let client = store.builder().timeout(secs(6)).password_file(&file).connect().await.unwrap();
        server.sql(database, &format!("alter user {database}@'%' identified by 'second'"));
        proxy.reset();
        eventually!(client.holders("").await.is_err_and(|error| error.is_transient()));
        fs::write(&file, "second").unwrap();
        eventually!(client.holders("").await.is_ok());
    }

    async fn a_role_without_ddl_works_once_the_printed_schema_and_its_grants_are_run(server, database) {
        let login = create_user(server, database, "create table own (n int); grant select on own to app");
        let url = server.url_as(&login, database);
        let error = connect(&url).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Auth && error.message().contains("ticklease schema"), "{error}");

        let script = Shell::new(None).run("schema --url mysql://", "").await.success();
        let grants = script.lines().filter_map(|line| line.strip_prefix("--   "));
        let grants = grants.collect::<String>().replace(" to app", &format!(" to {database}@'%'"));
        server.sql(database, &format!("{script}{script}{grants}"));
        let client = connect(&url).await.unwrap();
        exercise(&client).await;
        assert_eq!(complaints(&client).await, ["durability"]);

        server.sql(database, &format!("revoke update on ticklease_store from {database}@'%'"));
        assert_eq!(complaints(&connect(&url).await.unwrap()).await, ["durability", "rights"]);
    }

    async fn replicas_set_up_at_once_bring_back_the_procedure_and_refuse_a_later_format(server, database) {
        let store = store(server.url(database));
        let [client, ..] = store.clients::<6>().await;
        server.sql(database, "drop procedure ticklease_r1");
        assert_eq!(kind(client.holders("").await), ErrorKind::IncompatibleStore);
        exercise(&store.client().await).await;

        server.sql(database, "update ticklease_store set format = 2");
        let error = connect(&store.url).await.unwrap_err();
        assert!(error.kind() == ErrorKind::IncompatibleStore && error.message().contains("format 2"), "{error}");
        assert!(connect(&server.url("")).await.unwrap_err().message().contains("names no database"));
        assert_eq!(kind(connect(&server.url("absent")).await), ErrorKind::InvalidArgument);
    }

    async fn a_lease_that_expires_during_a_wait_for_its_row_is_not_renewed(server, database) {
        let store = store(server.url(database)).coordinator().await;
        let (id, keys) = (LeaseId::new(7), [Key::new("x").unwrap()]);
        store.acquire(&Acquire::new(id, keys.clone(), secs(600))).await.unwrap();
        let mut other = session(&server.url(database), "begin; select * from ticklease_entries for update").await;
        let batch = [Renewal::new(id, keys, secs(600))];
        let renew = async {
            loop {
                if let Ok(reply) = store.renew(&batch).await {
                    break reply.outcome;
                }
            }
        };
        let expire = async {
            let waiting = format!("select count(*) from information_schema.processlist where db = '{database}' and info like 'insert%'");
            eventually!(other.fetch_one(sqlx::AssertSqlSafe(waiting.clone())).await.unwrap().get::<i64, _>(0) > 0);
            other.execute("update ticklease_entries set expires = unix_timestamp(now(6)) * 1000000; commit").await.unwrap();
        };
        assert_eq!(tokio::join!(renew, expire).0, [false]);
    }

    async fn fences_grow_across_a_purge_though_the_clock_has_gone_back(server, database) {
        let store = store(server.url(database));
        take(&store.client().await, "x", &long()).await.release().await.unwrap();
        server.sql(database, "update ticklease_entries set last_number = 8000000000000000");
        // A new client's first acquire purges.
        take(&store.client().await, "y", &long()).await.release().await.unwrap();
        assert_eq!(server.sql(database, "select name from ticklease_entries"), "k:y");
        assert!(take(&store.client().await, "x", &long()).await.fence().get() > 8_000_000_000_000_000);
    }

    async fn a_locked_row_is_named_and_a_locked_table_costs_no_more_connections(server, database) {
        let url = server.url_as(&create_user(server, database, "grant all on * to app"), database);
        let store = store(url);
        let (client, coordinator) = (store.builder().timeout(secs(4)).lazy(true).connect().await.unwrap(), store.coordinator().await);
        eventually!(client.holders("").await.is_ok());
        let batch = [1, 2].map(|n| Renewal::new(LeaseId::new(n), [Key::new(&n.to_string()).unwrap()], secs(600)));
        for it in &batch {
            coordinator.acquire(&Acquire::new(it.id, it.keys.clone(), it.ttl)).await.unwrap();
        }
        let lock = format!("begin; select 1 from ticklease_entries where namespace = '{}' and name = '2' for update", store.namespace);
        let mut other = session(&server.url(database), &lock).await;
        assert_eq!(coordinator.renew(&batch).await.unwrap_err().locked_keys(), &batch[1].keys[..]);
        coordinator.close().await;

        other.execute("lock tables ticklease_entries write").await.unwrap();
        let options = long();
        let tries = join_all((0..20).map(|n| client.try_acquire(n.to_string(), &options))).await;
        assert!(tries.into_iter().all(|tried| tried.is_err_and(|error| error.is_transient())));
        let count = format!("select count(*) from information_schema.processlist where user = '{database}'");
        assert!(server.sql(database, &count).parse::<usize>().unwrap() <= 3);
        drop(other);
        eventually!(client.holders("").await.is_ok());
    }

    async fn a_fence_is_above_the_purged_ones_even_if_the_key_has_an_empty_row(server, database) {
        let store = store(server.url(database)).coordinator().await;
        let (id, keys, purged) = (LeaseId::new(7), [Key::new("x").unwrap()], 1_i64 << 52);
        server.sql(database, &format!("update ticklease_store set purged_number = {purged}"));
        // The first acquire purges, so the row comes after it.
        store.acquire(&Acquire::new(id, [Key::new("other").unwrap()], secs(600))).await.unwrap();
        let mut last = purged;
        for _ in 0..2 {
            store.release(&Release::new(id, keys.clone())).await.unwrap();
            store.acquire(&Acquire::new(id, keys.clone(), secs(600))).await.unwrap();
            let entry = store.read(&Read::Keys(keys.to_vec())).await.unwrap().outcome.remove(0);
            let fence = i64::try_from(entry.holder.unwrap().fence.get()).unwrap();
            assert!(fence > std::mem::replace(&mut last, fence));
        }
    }

    async fn release_on_disconnect_frees_the_keys_with_the_session(server, database) {
        let store = store(server.url(database));
        let (tethered, proxy) = Store { url: format!("{}?release=disconnect", store.url), ..store.clone() }.proxied().await;
        let (holder, other) = (tethered.client().await, store.client().await);
        let lease = take(&holder, ["a", "b"], &long()).await;
        lease.renew().await.unwrap();
        assert_eq!(reason(other.try_acquire("b", &long()).await), SkipReason::Busy);
        proxy.reset();
        lease.wait_lost().await;
        let successor = other.acquire("b", Some(PATIENCE), &long()).await.unwrap();
        assert!(successor.fence() > lease.fence());
        assert_eq!(other.holders("").await.unwrap().len(), 1);
        exercise(&holder).await;
    }

    async fn a_pool_shares_jobs_keeps_its_settings_and_never_has_its_transaction_joined(server, database) {
        const HABITS: &str = "set autocommit = 0, completion_type = 'CHAIN', names latin1, \
            sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES', innodb_lock_wait_timeout = 77, group_concat_max_len = 99; \
            set session transaction isolation level serializable";
        let store = store(server.url(database));
        let options = MySqlPoolOptions::new().max_connections(1);
        let options = options.after_connect(|it, _| Box::pin(async move { it.execute(HABITS).await.map(drop) }));
        let pool = options.connect(&store.url).await.unwrap();
        let pooled = Client::builder_for_pool(pool.clone()).namespace(&store.namespace).timeout(secs(20)).connect().await.unwrap();
        exercise(&pooled).await;
        won(pooled.job("é'\\", rarely()).unwrap().try_tick().await).release().await.unwrap();
        assert_eq!(reason(store.client().await.job("é'\\", rarely()).unwrap().try_tick().await), SkipReason::AlreadyRan);
        assert_eq!(complaints(&pooled).await, ["durability"]);
        let settings = pool.fetch_one("select concat(@@innodb_lock_wait_timeout, ' ', @@group_concat_max_len)").await.unwrap();
        assert_eq!(settings.get_unchecked::<String, _>(0), "77 99");

        server.sql(database, "create table own (n int)");
        pool.execute("insert into own values (1)").await.unwrap();
        eventually!(pooled.holders("").await.is_ok());
        assert_eq!(server.sql(database, "select count(*) from own"), "0");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_writable_host_is_found_and_the_doctor_reads_the_settings_of_mariadb() {
    let (first, second) = (MySql::mariadb(), MARIADB.new_database());
    first.sql(
        "app",
        &format!("create database {second}; set global innodb_flush_log_at_trx_commit = 1"),
    );
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", first.server.port, MARIADB.server.port);
    let client =
        connect(&format!("jdbc:mariadb:sequential://{hosts}/{second}?user=root")).await.unwrap();
    assert_eq!(complaints(&client).await, [""; 0]);
    first.sql(&second, "set global rpl_semi_sync_master_enabled = 1, global rpl_semi_sync_master_timeout = 1, global max_allowed_packet = 1048576");
    assert_eq!(complaints(&client).await, ["replication", "packets"]);
    first.sql(&second, "alter table ticklease_store engine = MyISAM");
    assert!(complaints(&client).await.contains(&"schema".into()));

    // `root` may write to a read-only server, and must not.
    connect(&MARIADB.url(&second)).await.unwrap();
    first.sql("app", "set global read_only = 1");
    let _lease = take(&client, "x", &long()).await;
    assert_eq!(MARIADB.sql(&second, "select name from ticklease_entries"), "k:x");
    assert!(connect(&first.url("app")).await.unwrap_err().message().contains("read-only"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_urls_of_other_drivers_can_be_pasted_for_mariadb() {
    let database = MARIADB.new_database();
    MARIADB.sql(
        &database,
        &format!(
            "create user {database}@'%' identified by 'a b'; grant all on * to {database}@'%'"
        ),
    );
    let address = format!("127.0.0.1:{}", MARIADB.server.port);
    let pasted = |url: &str| {
        url.replace("HOST", &address)
            .replace("APP", &database)
            .replace("=CA", &format!("={}", certs::CERTS.ca))
    };
    for url in [
        "jdbc:mysql://HOST/APP?user=APP&password=a+b&useSSL=false&allowPublicKeyRetrieval=true&serverTimezone=UTC",
        "jdbc:mariadb://HOST/APP?user=APP&password=a%20b&sslMode=verify-full&serverSslCert=CA",
        "r2dbc:pool:mysql://APP:a%20b@HOST/APP",
        "mysql+pymysql://APP:a%20b@HOST/APP?charset=utf8mb4&ssl_ca=CA&ssl_verify_identity=true",
        "db+mariadb+mariadbconnector://APP:a%20b@HOST/APP",
        "mysql2://APP:a%20b@HOST/APP?reconnect=true&pool=5",
        "mysql://APP:a%20b@tcp(HOST)/APP?parseTime=true&tls=skip-verify",
        " MySQL://APP:a%20b@HOST/APP?connection_limit=5&sslaccept=strict&sslcert=CA\n",
    ] {
        let client = connect(&pasted(url)).await.unwrap_or_else(|error| panic!("{url}: {error}"));
        assert!(
            client.store().ends_with(&pasted("://HOST/APP")) && client.holders("").await.is_ok(),
            "{url}"
        );
    }
    for (options, why) in [
        ("tls=true", "TLS failed"),
        ("useSSL=true&verifyServerCertificate=true", "TLS failed"),
        ("sslMode=VERIFY_IDENTTY", "unknown value"),
        ("trustCertificateKeyStoreUrl=file:x", "unknown option"),
        ("ssl-cert=x", "both cert and key"),
        ("release=never", "expiry or disconnect"),
    ] {
        let error =
            connect(&pasted(&format!("mysql://APP:a%20b@HOST/APP?{options}"))).await.unwrap_err();
        assert!(error.message().contains(why), "{options}: {error}");
    }
}

#[test]
fn the_procedure_is_that_of_the_sample_or_has_a_new_revision() {
    let sample = fs::read_to_string(checkout().join("tests/formats/v1/mariadb.sql")).unwrap();
    let script = ticklease::schema("mysql://").unwrap();
    assert!(sample.starts_with(&script) || !script.contains("ticklease_r1("));
}
