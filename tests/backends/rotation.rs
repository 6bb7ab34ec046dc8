//! A client outlives the replacement of its password and of its certificates.

use std::{fs, path::PathBuf};

use ::mongodb::bson::doc;
use ticklease::ClientBuilder;

use super::PASSWORD;
use crate::support::{
    certs::{CERTS, Certs, another_set},
    etcd::Etcd,
    mongodb::Mongo,
    process::{free_port, scratch},
    proxy::Proxy,
    redis::Redis,
    *,
};

fn password_file() -> PathBuf {
    let file = scratch().join("password");
    fs::write(&file, "old\n").unwrap();
    file
}

/// `rotate` gives the server [`PASSWORD`] in place of `old`, and ends the connections. The files
/// follow only once the client has been refused, as a mounted secret does.
async fn assert_outlives_password(
    builder: ClientBuilder,
    files: &[&PathBuf],
    rotate: impl AsyncFnOnce(),
) {
    let client = builder.namespace(unique("t")).timeout(secs(20)).connect().await.unwrap();
    let lease = take(&client, "held", &long()).await;
    lease.renew().await.unwrap();
    let (job, ticks) = (client.job("j", JobOptions::every(secs(1))).unwrap(), Log::new());
    let (mut granted, noted) = (job.tick_loop(), ticks.clone());
    let looping = async {
        loop {
            let tick = granted.next().await.unwrap();
            noted.push(tick.at());
            let _ = tick.release().await;
        }
    };
    let rotating = async {
        rotate().await;
        eventually!(client.holders("").await.is_err_and(|error| {
            assert!(error.is_transient(), "{error}");
            error.message().contains("password")
        }));
        files.iter().for_each(|file| fs::write(file, PASSWORD.0).unwrap());
        eventually!(lease.renew().await.is_ok());
        let before = ticks.len();
        eventually!(ticks.len() > before);
    };
    tokio::select! {
        () = looping => {}
        () = rotating => {}
    }
    ticks.assert_no_tick_twice();
}

const REDIS_USER: &str = "acl setuser app on ~* &* +@all resetpass";

fn add_redis_user(servers: &[&Redis]) {
    servers.iter().for_each(|it| assert_eq!(it.cli(&format!("{REDIS_USER} >old")), "OK"));
}

fn rotate_redis(servers: &[&Redis]) {
    for server in servers {
        assert_eq!(server.cli(&format!("{REDIS_USER} >{}", PASSWORD.0)), "OK");
        server.cli("client kill user app");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_redis_password_can_be_replaced() {
    let (redis, file) = (Redis::start(""), password_file());
    add_redis_user(&[&redis]);
    let builder = Client::builder(&redis.url()).user("app").password_file(&file);
    assert_outlives_password(builder, &[&file], async || rotate_redis(&[&redis])).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_passwords_of_a_redis_and_of_its_sentinel_can_be_replaced() {
    let (master, files) = (Redis::start(""), [password_file(), password_file()]);
    let sentinel = master.sentinel();
    let servers = [&master, &sentinel];
    add_redis_user(&servers);
    let url = format!(
        "redis+sentinel://app@{}/main?password_file={}&sentinel_user=app&sentinel_password_file={}",
        sentinel.address(),
        files[0].display(),
        files[1].display()
    );
    let rotate = async || rotate_redis(&servers);
    assert_outlives_password(Client::builder(&url), &files.each_ref(), rotate).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_redis_clusters_password_can_be_replaced() {
    let (nodes, file) = (Redis::cluster(), password_file());
    add_redis_user(&nodes.each_ref());
    let builder = Client::builder(&format!("redis+cluster://app@{}", nodes[0].address()));
    let rotate = async || rotate_redis(&nodes.each_ref());
    assert_outlives_password(builder.password_file(&file), &[&file], rotate).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_etcd_password_can_be_replaced() {
    let (etcd, file) = (Etcd::start(1, "--bcrypt-cost 4"), password_file());
    for user in ["root", "app"] {
        etcd.ctl(&format!("user add {user}:old"));
        etcd.ctl(&format!("user grant-role {user} root"));
    }
    etcd.ctl("auth enable");
    let proxy = Proxy::to(etcd.members[0].port).await;
    let url = format!("etcd://127.0.0.1:{}", proxy.port);
    let builder = Client::builder(&format!("{url}?password_file={}", file.display())).user("app");
    let rotate = async || {
        let root = etcd_client::ConnectOptions::new().with_user("root", "old");
        let root = etcd_client::Client::connect([etcd.addresses("http://")], Some(root)).await;
        root.unwrap().user_change_password("app", PASSWORD.0).await.unwrap();
        proxy.reset();
    };
    assert_outlives_password(builder, &[&file], rotate).await;

    let builder = Client::builder(&url).timeout(secs(20)).user("app");
    assert_eq!(kind(builder.clone().password("old").connect().await), ErrorKind::Auth);
    exercise(&builder.password(PASSWORD.0).connect().await.unwrap()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mongodb_password_can_be_replaced() {
    let (mongo, file) = (
        Mongo::standalone("--auth --setParameter scramSHA256IterationCount=5000"),
        password_file(),
    );
    let root = doc! { "createUser": "root", "pwd": "root", "roles": ["root"], "mechanisms": ["SCRAM-SHA-256"] };
    mongo.command(0, "admin", root).unwrap();
    let url = mongo.url().replace("//", "//root:root@") + "?authSource=admin";
    let users = ::mongodb::Client::with_uri_str(url).await.unwrap().database("app");
    let user = doc! { "createUser": "app@shop", "pwd": "old", "roles": ["readWrite"] };
    users.run_command(user).await.unwrap();
    let proxy = Proxy::to(mongo.members[0].port).await;
    let url = format!("mongodb://127.0.0.1:{}/app?authMechanism=SCRAM-SHA-256", proxy.port);
    let builder = Client::builder(&format!("{url}&password_file={}", file.display()));
    let rotate = async || {
        users.run_command(doc! { "updateUser": "app@shop", "pwd": PASSWORD.0 }).await.unwrap();
        proxy.reset();
    };
    assert_outlives_password(builder.user("app@shop"), &[&file], rotate).await;

    let builder =
        Client::builder(&url.replace("//", "//other:old@")).timeout(secs(20)).user("app@shop");
    assert_eq!(kind(builder.clone().connect().await), ErrorKind::Auth);
    builder.password(PASSWORD.0).connect().await.unwrap().holders("").await.unwrap();
}

#[tokio::test]
async fn stores_without_users_ignore_credentials() {
    for store in ["memory", "sqlite"].map(Store::named) {
        exercise(&store.builder().user("app").password_file("/missing").connect().await.unwrap())
            .await;
    }
}

/// Files that start as copies of the shared set, which the servers' own tools trust.
fn replaceable() -> Certs {
    let files = another_set();
    overwrite(&files, &CERTS);
    files
}

fn overwrite(files: &Certs, with: &Certs) {
    let paths = |it: &Certs| [&it.ca, &it.cert, &it.key, &it.cert_and_key].map(String::clone);
    for (from, to) in paths(with).iter().zip(paths(files)) {
        fs::copy(from, to).unwrap();
    }
}

/// The client and the server share `files`. `reload` makes the server read them and hang up.
async fn assert_outlives_certificates(url: &str, files: &Certs, reload: impl FnOnce()) {
    // A short timeout, since MongoDB's driver takes most of it to give up on a certificate.
    let client = Client::builder(url).timeout(secs(5)).lazy(true).connect().await.unwrap();
    eventually!(client.holders("").await.is_ok());
    let lease = client.acquire("held", Some(PATIENCE), &long()).await.unwrap();
    eventually!(lease.renew().await.is_ok());

    let next = another_set();
    overwrite(files, &next);
    reload();
    fs::remove_file(&files.ca).unwrap();
    eventually!(client.holders("").await.is_err_and(|error| {
        assert!(error.is_transient(), "{error}");
        error.message().contains(&files.ca)
    }));
    overwrite(files, &next);
    eventually!(client.holders("").await.is_ok() && lease.renew().await.is_ok());
}

#[tokio::test(flavor = "multi_thread")]
async fn redis_certificates_can_be_replaced() {
    let (port, files) = (free_port(), replaceable());
    let Certs { ca, cert, key, .. } = &files;
    let mut redis = Redis::start(&format!(
        "appendonly yes\ntls-port {port}\ntls-cert-file {cert}\ntls-key-file {key}\ntls-ca-cert-file {ca}"
    ));
    let url = format!("rediss://127.0.0.1:{port}?cacert={ca}&cert={cert}&key={key}");
    assert_outlives_certificates(&url, &files, || redis.0.restart()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn etcd_certificates_can_be_replaced() {
    let files = replaceable();
    let Certs { ca, cert, key, .. } = &files;
    let flags =
        format!("--cert-file {cert} --key-file {key} --trusted-ca-file {ca} --client-cert-auth");
    let mut etcd = Etcd::start(1, &flags);
    let url = format!("etcds://{}?cacert={ca}&cert={cert}&key={key}", etcd.addresses(""));
    let reload = || {
        etcd.members[0].restart();
        // It listens before it has read its certificates.
        let (member, address) = (&etcd.members[0], etcd.addresses("--endpoints=https://"));
        member.await_that(|| {
            let mut ask = std::process::Command::new(process::tool("etcdctl"));
            ask.args([
                &address, "--cacert", ca, "--cert", cert, "--key", key, "endpoint", "health",
            ]);
            process::output(&mut ask).is_ok()
        });
    };
    assert_outlives_certificates(&url, &files, reload).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn mongodb_certificates_can_be_replaced() {
    let files = replaceable();
    let Certs { ca, cert_and_key: both, .. } = &files;
    let mut mongo = Mongo::standalone(&format!(
        "--tlsMode requireTLS --tlsCertificateKeyFile {both} --tlsCAFile {ca}"
    ));
    // In the words of PyMongo 3 and Mongoose.
    let url = format!(
        "{}?ssl=true&ssl_ca_certs={ca}&ssl_certfile={both}&ssl_cert_reqs=CERT_REQUIRED&useUnifiedTopology=true",
        mongo.url()
    );
    assert_outlives_certificates(&url, &files, || mongo.members[0].restart()).await;
}
