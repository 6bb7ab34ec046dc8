//! What is particular to each store, set up as it is in production.

mod cassandra;
mod cassandra_transactions;
mod disconnect;
mod etcd;
mod kubernetes;
mod kubernetes_login;
mod merged;
mod mongodb;
mod mysql;
mod postgres;
mod postgres_libpq;
mod postgres_pool;
mod postgres_rotation;
mod postgres_schema;
mod purge;
mod redis;
mod redis_disconnect;
mod redis_tls;
mod redis_urls;
mod rotation;
mod sqlite;

use crate::support::{cli::Shell, *};

/// A password with every character that a URL gives a meaning to, and its encoded form.
const PASSWORD: (&str, &str) = ("hunter/?#@%2", "hunter%2F%3F%23%40%252");

/// Runs the built program against `url`: with `CA` in it as the right authority, and as a wrong one.
async fn assert_tls_is_checked(url: &str) {
    let shell = Shell::new(None);
    let line = |ca| format!("lock x --timeout 10s --url {}", url.replace("=CA", &format!("={ca}")));
    assert_eq!(shell.run(&line(&certs::CERTS.ca), "echo ran").await.success(), "ran\n");
    shell
        .run(&line(&certs::CERTS.wrong_ca), "echo ran")
        .await
        .assert_complains(69, &["TLS failed", "certificate"]);
}

/// `url` has the encoded [`PASSWORD`]. It works, and a wrong one is an `auth` error.
async fn assert_password_is_checked(url: &str) {
    let client = connect(url).await.unwrap();
    exercise(&client).await;
    let wrong = url.replace(PASSWORD.1, "hunter3");
    let error = connect(&wrong).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Auth, "{error}");
    let finished =
        Shell::new(None).run(&format!("lock x -vv --timeout 20s --url {wrong}"), "echo ran").await;
    finished.assert_complains(69, &["password"]);
    assert!(!format!("{client:?} {error:?} {finished:?}").contains("hunter"));
}
