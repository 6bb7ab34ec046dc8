use ::mongodb::bson::doc;

use super::{PASSWORD, assert_password_is_checked, assert_tls_is_checked};
use crate::support::{
    certs::CERTS,
    mongodb::{Mongo, SHARED},
    *,
};

#[tokio::test(flavor = "multi_thread")]
async fn a_standalone_server_serves_single_keys_without_its_ttl_index_and_explains_the_rest() {
    let mongo = Mongo::standalone("--setParameter ttlMonitorEnabled=false");
    let store = Store::at(Kind::MongoDbStandalone, mongo.url());
    store.assert_conforms().await;

    let client = store.client().await;
    let tick = won(client.job("j", rarely()).unwrap().try_tick().await);
    tick.save_checkpoint(b"cursor").await.unwrap();
    assert!(tick.renew().await.is_ok() && tick.release().await.unwrap());
    let ledger = client.ledger("l", ticklease::LedgerOptions::new()).unwrap();
    for error in [
        client.try_acquire(["a", "b"], &long()).await.unwrap_err(),
        ledger.put("t", b"a").await.unwrap_err(),
    ] {
        assert!(
            error.kind() == ErrorKind::Unsupported
                && error.message().contains("one-node replica set"),
            "{error}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn passwords_and_tls_are_checked() {
    let (certs, key) = (&*CERTS, process::scratch().join("key"));
    std::fs::write(&key, "sharedsecret").unwrap();
    std::fs::set_permissions(&key, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    let mongo = Mongo::replica_set_with(
        1,
        &format!(
            "--keyFile {} --tlsMode allowTLS --tlsCertificateKeyFile {} --tlsCAFile {}",
            key.display(),
            certs.cert_and_key,
            certs.ca
        ),
    );
    mongo
        .command(0, "admin", doc! { "createUser": "root", "pwd": "root", "roles": ["root"] })
        .unwrap();
    let root = ::mongodb::Client::with_uri_str(
        mongo.url().replace("//", "//root:root@") + "?authSource=admin",
    )
    .await
    .unwrap();
    root.database("admin").run_command(doc! { "createUser": "app", "pwd": PASSWORD.0, "roles": [{ "role": "readWrite", "db": "app" }] }).await.unwrap();
    let url = mongo.url().replace("//", &format!("//app:{}@", PASSWORD.1)) + "?authSource=admin";
    assert_password_is_checked(&url).await;
    assert_eq!(kind(connect(&mongo.url()).await), ErrorKind::Auth);
    assert_tls_is_checked(&format!(
        "{url}&tls=true&tlsCAFile=CA&tlsCertificateKeyFile={}",
        certs.cert_and_key
    ))
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replica_set_gets_majority_writes_and_primary_reads_whatever_the_url_and_survives_a_step_down()
 {
    let mongo = Mongo::replica_set(3);
    let client = connect(
        &(mongo.url() + "?replicaSet=rs&w=1&readPreference=secondary&maxStalenessSeconds=90&socketTimeoutMS=9&compressors=zlib"),
    )
    .await
    .unwrap();
    let primary = mongo.primary().unwrap();
    mongo.command(primary, "app", doc! { "profile": 2 }).unwrap();
    exercise(&client).await;
    let profile = mongo
        .command(
            primary,
            "app",
            doc! { "find": "system.profile", "filter": { "appName": "ticklease" } },
        )
        .unwrap();
    let operations = profile.get_document("cursor").unwrap().get_array("firstBatch").unwrap();
    let commands: Vec<_> = operations
        .iter()
        .map(|operation| operation.as_document().unwrap().get_document("command").unwrap())
        .collect();
    let writes: Vec<_> =
        commands.iter().filter(|command| command.contains_key("findAndModify")).collect();
    assert!(
        writes.len() == 2
            && writes
                .iter()
                .all(|write| write.get_document("writeConcern").unwrap()
                    == &doc! { "w": "majority" }),
        "{writes:?}"
    );
    assert_eq!(
        commands
            .iter()
            .filter(|command| command.contains_key("find") && !command.contains_key("txnNumber"))
            .count(),
        4,
        "each of the three tries read, and so did the renewals' client when it connected"
    );

    let lease = take(&client, ["a", "b"], &long()).await;
    eventually!(mongo.command(primary, "admin", doc! { "replSetStepDown": 60 }).is_ok());
    eventually!(lease.renew().await.is_ok());
    assert!(mongo.primary() != Some(primary) && lease.release().await.unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_newer_format_is_refused() {
    let collection = unique("c");
    SHARED.command(0, "app", doc! { "insert": &collection, "documents": [{ "_id": "!format", "format": 2 }], "writeConcern": { "w": "majority" } }).unwrap();
    assert_eq!(
        kind(connect(&format!("{}?collection={collection}", SHARED.url())).await),
        ErrorKind::IncompatibleStore
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_renewal_that_waited_does_not_undo_a_later_one() {
    let (store, collection) = (Store::named("mongodb"), unique("c"));
    let store = Store { url: format!("{}&collection={collection}", store.url), ..store };
    let client = store.client().await;
    let lease = take(&client, "x", &long()).await;
    // As a renewal that began later and was applied first leaves the document.
    let later = ::mongodb::bson::DateTime::from_millis(Timestamp::now().as_millisecond() + 300_000);
    let overtake = doc! { "q": { "holder.id": lease.id().to_string() }, "u": { "$set": { "holder.renewed": later } } };
    SHARED.command(0, "app", doc! { "update": collection, "updates": [overtake] }).unwrap();
    let before = client.holders("x").await.unwrap()[0].until;
    lease.renew_for(secs(100)).await.unwrap();
    assert_eq!(client.holders("x").await.unwrap()[0].until, before);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dead_clients_transaction_is_aborted_and_an_applications_is_not() {
    let mongo = Mongo::replica_set_with(1, "--setParameter transactionLifetimeLimitSeconds=3600");
    let store = Store::at(Kind::MongoDb, mongo.url() + "?directConnection=true");
    exercise(&store.client().await).await;
    let lock = async |app: &str, key: &str| {
        let driver =
            ::mongodb::Client::with_uri_str(format!("{}&appName={app}", store.url)).await.unwrap();
        let mut session = driver.start_session().await.unwrap();
        session.start_transaction().await.unwrap();
        let entries = driver.database("app").collection("ticklease");
        entries
            .insert_one(doc! { "_id": format!("{}:k:{key}", store.namespace) })
            .session(&mut session)
            .await
            .unwrap();
        session
    };
    let mut theirs = lock("billing", "other").await;
    let client = store.builder().timeout(secs(3)).connect().await.unwrap();
    for keys in [vec!["a"], vec!["b", "c"]] {
        let _dead = lock("ticklease", keys[0]).await;
        client
            .acquire(keys, Some(PATIENCE), &ttl(secs(20)))
            .await
            .unwrap()
            .release()
            .await
            .unwrap();
    }
    theirs.commit_transaction().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dead_clients_transaction_is_aborted_whatever_its_app_name() {
    let mongo = Mongo::replica_set_with(1, "--setParameter transactionLifetimeLimitSeconds=3600");
    let store = Store::at(Kind::MongoDb, mongo.url() + "?directConnection=true&appName=Cluster0");
    let (proxied, proxy) = store.proxied().await;
    let dying = proxied.builder().owner("dying").connect().await.unwrap();
    // Its commit never arrives, nor does anything after that.
    proxy.silence_from("commitTransaction");
    let _dead = tokio::spawn(async move { dying.try_acquire(["a", "b"], &long()).await });
    eventually!(proxy.is_silent());

    let client = store.builder().timeout(secs(3)).connect().await.unwrap();
    // A try that timed out can be applied late, and is then in the way until it expires.
    client.acquire("a", Some(PATIENCE), &ttl(secs(20))).await.unwrap().release().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sharded_cluster_works_and_the_doctor_warns_of_its_routers_clocks() {
    let config = Mongo::replica_set_with(1, "--configsvr");
    let port = process::free_port();
    let line = format!(
        "--port {port} --bind_ip 127.0.0.1 --nounixsocket --configdb rs/127.0.0.1:{}",
        config.members[0].port
    );
    let router =
        Mongo { members: vec![process::Server::start("mongos", &process::words(&line), port)] };
    eventually!(
        router.command(0, "admin", doc! { "transitionFromDedicatedConfigServer": 1 }).is_ok()
    );

    let client = connect(&router.url()).await.unwrap();
    exercise(&client).await;
    let findings = client.doctor().await.unwrap();
    let warning = findings.iter().find(|finding| finding.check == "routers").expect("no warning");
    assert!(
        warning.severity == ticklease::Severity::Warning && warning.message.contains("two holders")
    );
}
