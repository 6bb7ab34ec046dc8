//! How a client finds its cluster and logs in. Whatever depends on the environment runs as a
//! program, with no variable of Kubernetes but those that the test sets.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value as Json, json};

use crate::support::{
    certs::CERTS,
    cli::{Finished, Shell, finish},
    kubernetes::{Account, SHARED, kubeconfig},
    process::{free_port, scratch},
    *,
};

fn url(namespace: &str, kubeconfig: &Path) -> String {
    format!("kubernetes://{namespace}?kubeconfig={}", kubeconfig.display())
}

async fn assert_works(url: &str) {
    let store = Store::at(Kind::Kubernetes, url.into());
    store.exercise(&store.client().await).await;
}

async fn lock_with(url: &str, variables: &[(&str, &str)]) -> Finished {
    let mut command =
        Shell::new(None).command(&format!("lock x --timeout 20s --url {url}"), "echo ran");
    finish(command.envs(variables.iter().copied()).spawn().unwrap()).await
}

/// The folder that Kubernetes would mount in the account's pods.
fn mounted(account: &Account) -> std::path::PathBuf {
    let folder = scratch();
    fs::write(folder.join("token"), &account.token).unwrap();
    fs::write(folder.join("namespace"), &account.namespace).unwrap();
    fs::copy(&CERTS.ca, folder.join("ca.crt")).unwrap();
    folder
}

#[tokio::test]
async fn a_pod_uses_its_service_account_and_its_own_namespace() {
    let (account, port) = (SHARED.account(), SHARED.api.port.to_string());
    let url = format!("kubernetes://?service_account={}", mounted(&account).display());
    let pod = [("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", &port)];
    assert_eq!(lock_with(&url, &pod).await.success(), "ran\n");
    assert!(account.kubectl("get leases").contains("ticklease-"));
    lock_with(&url, &[]).await.assert_complains(2, &["KUBERNETES_SERVICE_HOST"]);
}

/// Gives the service account a new identity, which ends its tokens, and returns a new token.
fn end_tokens(account: &Account) -> String {
    let accounts = format!("/api/v1/namespaces/{}/serviceaccounts", account.namespace);
    SHARED.request("DELETE", &format!("{accounts}/app"), "");
    SHARED.request("POST", &accounts, json!({ "metadata": { "name": "app" } }));
    SHARED.token(&account.namespace, &json!({}))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pods_token_can_be_replaced_and_until_then_calls_are_unavailable() {
    let account = SHARED.account();
    let (folder, port) = (mounted(&account), SHARED.api.port);
    let url = format!("kubernetes://?service_account={}&server=127.0.0.1:{port}", folder.display());
    let client = connect(&url).await.unwrap();
    let held = take(&client, "x", &long()).await;
    let token = end_tokens(&account);
    // The server remembers a good token for some seconds.
    eventually!(client.job_status("j").await.is_err());
    let error = client.job_status("j").await.unwrap_err();
    assert!(error.is_transient() && error.message().contains("401"), "{error}");
    let error = connect(&url).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Auth && !error.message().contains(&account.token),
        "{error}"
    );

    fs::write(folder.join("token"), token + "\n").unwrap();
    held.renew().await.unwrap();
    assert!(held.release().await.unwrap());
}

#[tokio::test]
async fn kubeconfig_files_are_merged_and_read_as_people_save_them() {
    let (account, folder, port) = (SHARED.account(), scratch(), SHARED.api.port);
    let ca = BASE64_STANDARD.encode(fs::read(&CERTS.ca).unwrap());
    let first = format!(
        "\u{feff}# by hand\r\ncurrent-context: ada@work\r\nusers: null\r\npreferences: {{}}\r\ncontexts:\r\n\
         - name: ada@work\r\n  context: {{ cluster: 2027, user: ada, namespace: {} }}\r\n",
        account.namespace
    );
    let second = format!(
        "current-context: other\ncontexts:\n- {{ name: ada@work, context: {{ cluster: wrong }} }}\n\
         clusters:\n- name: 2027\n  cluster:\n    server: https://127.0.0.1:{port}/\n    \
         tls-server-name: localhost\n    certificate-authority-data: {ca}\n\
         users:\n- name: ada\n  user:\n    tokenFile: token\n"
    );
    for (name, text) in
        [("first", first), ("empty", String::new()), ("second", second), ("token", account.token)]
    {
        fs::write(folder.join(name), text).unwrap();
    }
    let list =
        ["missing", "first", "empty", "second"].map(|name| folder.join(name).display().to_string());
    let variables = [("KUBECONFIG", &*list.join(":"))];
    for url in ["kubernetes://", "kubernetes://?context=ada%40work"] {
        assert_eq!(lock_with(url, &variables).await.success(), "ran\n");
    }
    lock_with("kubernetes://?context=home", &variables)
        .await
        .assert_complains(2, &["no context \"home\""]);
}

#[tokio::test]
async fn the_kubeconfig_in_the_home_folder_is_never_read_unasked() {
    let (account, home) = (SHARED.account(), scratch());
    fs::create_dir(home.join(".kube")).unwrap();
    fs::copy(&account.kubeconfig, home.join(".kube/config")).unwrap();
    let url = format!("kubernetes://{}", account.namespace);
    let finished = lock_with(&url, &[("HOME", home.to_str().unwrap())]).await;
    finished.assert_complains(2, &["no cluster is named", "KUBECONFIG"]);
}

#[tokio::test]
async fn a_running_client_keeps_its_cluster_when_the_current_context_changes() {
    let account = SHARED.account();
    let client = connect(&url(&account.namespace, &account.kubeconfig)).await.unwrap();
    let held = take(&client, "x", &long()).await;
    account
        .kubectl(&format!("config set-cluster other --server https://127.0.0.1:{}", free_port()));
    account.kubectl("config set-context other --cluster other");
    account.kubectl("config use-context other");
    // The first renewal opens a connection of its own.
    held.renew().await.unwrap();
    assert!(
        connect(&url(&account.namespace, &account.kubeconfig)).await.unwrap_err().is_transient()
    );
}

#[tokio::test]
async fn a_client_certificate_logs_in_and_the_servers_is_checked() {
    let namespace = SHARED.account().namespace;
    let (user, rbac) = ("rcgen self signed cert", "rbac.authorization.k8s.io");
    let binding = json!({
        "metadata": { "name": "certificate" },
        "roleRef": { "apiGroup": rbac, "kind": "Role", "name": "ticklease" },
        "subjects": [{ "kind": "User", "name": user }],
    });
    SHARED.request(
        "POST",
        &format!("/apis/{rbac}/v1/namespaces/{namespace}/rolebindings"),
        binding,
    );
    SHARED.await_right(user, &namespace);
    let key = BASE64_STANDARD.encode(fs::read(&CERTS.key).unwrap());
    let path = kubeconfig(
        SHARED.api.port,
        &json!({ "client-certificate": CERTS.cert, "client-key-data": key }),
    );
    assert_works(&url(&namespace, &path)).await;

    fs::write(&path, fs::read_to_string(&path).unwrap().replace(&CERTS.ca, &CERTS.wrong_ca))
        .unwrap();
    lock_with(&url(&namespace, &path), &[])
        .await
        .assert_complains(69, &["TLS failed", "certificate"]);
}

/// A kubeconfig whose user is this script, which lies beside it and notes each of its runs there.
fn with_plugin(script: &str) -> std::path::PathBuf {
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "command": "./login",
        "args": ["runs"], "env": [{ "name": "GREETING", "value": "hello" }],
    });
    let path = kubeconfig(SHARED.api.port, &json!({ "exec": exec }));
    let note = r#"cd "$(dirname "$0")"; echo "$GREETING $KUBERNETES_EXEC_INFO" >>"$1""#;
    // Written by another process, since a child that another test forks would keep it open for writing.
    let mut write = std::process::Command::new("sh");
    write.args(["-c", r#"printf '%s\n' "$1" >"$0""#]).arg(path.with_file_name("login"));
    process::output(write.arg(format!("#!/bin/sh\n{note}\n{script}"))).unwrap();
    fs::set_permissions(path.with_file_name("login"), fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plugin_runs_once_for_all_connections_and_again_when_its_token_expires_or_is_refused() {
    let (account, path) = (SHARED.account(), with_plugin("cat credential"));
    let print = |status: Json| {
        fs::write(path.with_file_name("credential"), json!({ "status": status }).to_string())
            .unwrap()
    };
    let runs = || fs::read_to_string(path.with_file_name("runs")).unwrap();
    print(json!({ "token": account.token, "expirationTimestamp": "2001-01-01T00:00:00Z" }));
    let client = connect(&url(&account.namespace, &path)).await.unwrap();
    assert!(
        runs().starts_with("hello {") && runs().contains(r#""interactive":false"#),
        "{}",
        runs()
    );

    print(json!({ "token": account.token }));
    let held = take(&client, "x", &long()).await;
    held.renew().await.unwrap();
    futures_util::future::join_all((0..9).map(|_| client.job_status("j"))).await;
    assert_eq!(runs().lines().count(), 2);

    print(json!({ "token": end_tokens(&account) }));
    eventually!(client.job_status("j").await.map(|_| runs().lines().count() > 2).unwrap());
}

#[tokio::test]
async fn a_plugin_that_fails_is_quoted_on_one_line_and_what_it_printed_is_not() {
    for (script, words) in [
        ("echo hunter2; printf 'please\\nlog in' >&2; exit 3", "please\\nlog in"),
        ("echo hunter2", "printed no ExecCredential"),
    ] {
        let finished = lock_with(&url("app", &with_plugin(script)), &[]).await;
        finished.assert_complains(69, &["login", words]);
        assert!(!format!("{finished:?}").contains("hunter2"));
    }
}

#[tokio::test]
async fn a_url_or_a_kubeconfig_that_cannot_be_right_says_why_and_shows_no_secret() {
    let port = free_port();
    let with_user = |user: Json| url("app", &kubeconfig(port, &user));
    let edited = |from: &str, to: &str| {
        let path = kubeconfig(port, &json!({ "token": "hunter2" }));
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(from, to)).unwrap();
        url("app", &path)
    };
    let good = with_user(json!({ "token": "hunter2" }));
    for (url, why) in [
        (good.replace("//app", "//App"), "lower-case"),
        (good.replace("//app", &format!("//127.0.0.1:{port}")), "kubernetes://NAMESPACE"),
        (good.replace("//app", "//app/jobs"), "one Kubernetes namespace"),
        (good.replace("//app", "//"), "no Kubernetes namespace"),
        (good.replace("//app", "//me:hunter2@app"), "no user or password"),
        (format!("{good}&token=hunter2"), "unknown option \"token\""),
        (format!("{good}&context="), "context is empty"),
        (format!("{good}&service_account=/nowhere"), "one or the other"),
        (format!("{good}&server=ftp://127.0.0.1"), "https://HOST:PORT"),
        (format!("{good}&server=127.0.0.1:port"), "https://HOST:PORT"),
        (format!("{good}.missing"), "kubeconfig.missing"),
        (edited("\"hunter2\"", "[hunter2"), "not a valid kubeconfig at line 1"),
        (edited("\"current-context\":\"tests\"", "\"current-context\":\"\""), "?context=NAME"),
        (edited("\"server\"", "\"insecure-skip-tls-verify\":true,\"server\""), "insecure-skip"),
        (with_user(json!({ "token": "hunter2\nhunter2" })), "not one line"),
        (with_user(json!({ "username": "me", "password": "hunter2" })), "kubectl proxy"),
        (with_user(json!({ "token": "hunter2", "as": "another" })), "\"as\""),
        (with_user(json!({ "client-certificate": CERTS.cert })), "no client-key"),
        (
            with_user(json!({ "client-certificate": CERTS.cert, "client-key-data": "hunter2!" })),
            "base64",
        ),
    ] {
        let error = connect(&url).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidArgument && error.message().contains(why),
            "{url}: {error}"
        );
        assert!(!error.message().contains("hunter2"), "{error}");
    }
    lock_with(&good, &[])
        .await
        .assert_complains(69, &[&format!("https://127.0.0.1:{port}"), "check"]);
}
