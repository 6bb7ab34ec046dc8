//! Credentials that are given apart from the URL, and files that change under a client.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use crate::support::{certs::CERTS, cli::Shell, postgres::SHARED, process::scratch, *};

/// A role of its own, whose password is in a file after `prefix`.
struct Role {
    name: String,
    file: PathBuf,
    prefix: &'static str,
}

impl Role {
    fn new(prefix: &'static str) -> Self {
        let role = Self { name: unique("role"), file: scratch().join("secret"), prefix };
        SHARED.sql("postgres", &format!("create role {} superuser login", role.name));
        role.rotate("first");
        role
    }

    fn url(&self, options: &str) -> String {
        format!("postgres://{}@127.0.0.1:{}/postgres?{options}", self.name, SHARED.server.port)
    }

    fn rotate(&self, password: &str) {
        fs::write(&self.file, format!("{}{password}\n", self.prefix)).unwrap();
        fs::set_permissions(&self.file, fs::Permissions::from_mode(0o600)).unwrap();
        SHARED.sql("postgres", &format!("alter role {} password '{password}'", self.name));
        self.disconnect();
    }

    fn disconnect(&self) {
        let name = &self.name;
        let end = format!(
            "select pg_terminate_backend(pid) from pg_stat_activity where usename = '{name}'"
        );
        block_until(|| format!("the end of {name}"), || SHARED.sql("postgres", &end).is_empty());
    }
}

async fn can_acquire(client: &Client) -> bool {
    client.try_acquire(unique("key"), &long()).await.is_ok_and(|it| it.skipped().is_none())
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_and_the_session_reconnect_with_the_password_that_is_now_in_the_file() {
    for (option, prefix) in [("password_file", ""), ("passfile", "*:*:*:*:")] {
        let role = Role::new(prefix);
        let url = role.url(&format!("release=disconnect&{option}={}", role.file.display()));
        let client = connect(&url).await.unwrap();
        let lease = take(&client, unique("key"), &long()).await;
        role.rotate("second");
        lease.wait_lost().await;
        eventually!(can_acquire(&client).await);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_is_transient_only_while_a_file_that_has_worked_may_yet_be_replaced() {
    for (option, prefix, expected) in [
        ("password_file=FILE", "", ErrorKind::Unavailable),
        ("passfile=FILE", "*:*:*:*:", ErrorKind::Unavailable),
        ("password=first", "", ErrorKind::Auth),
    ] {
        let role = Role::new(prefix);
        let url = role.url(&option.replace("FILE", role.file.to_str().unwrap()));
        let client = connect(&url).await.unwrap();
        SHARED.sql("postgres", &format!("alter role {} password 'second'", role.name));
        role.disconnect();
        eventually!(client.holders("x").await.is_err_and(|it| it.message().contains("28P01")));
        assert_eq!(kind(client.holders("x").await), expected, "{option}");
        assert_eq!(kind(connect(&url).await), ErrorKind::Auth, "{option}");
    }
}

#[tokio::test]
async fn a_job_goes_on_when_the_password_changes_in_a_file_that_a_variable_names() {
    for (variable, prefix, options) in
        [("PGPASSFILE", "*:*:*:*:", ""), ("PGSERVICEFILE", "[app]\npassword=", "service=app")]
    {
        let role = Role::new(prefix);
        let shell = Shell::new(Some(&Store::at(Kind::Postgres, role.url(options))));
        let mut command = shell.command("run j --every 1s", "echo >> runs");
        let _replica = command.env(variable, &role.file).env_remove("PGPASSWORD").spawn().unwrap();
        eventually!(!shell.lines("runs").is_empty());
        role.rotate("second");
        // One run may have been claimed before the connections ended.
        let before = shell.lines("runs").len() + 1;
        eventually!(shell.lines("runs").len() > before);
    }
}

#[tokio::test]
async fn a_user_and_a_password_given_apart_replace_those_of_the_url() {
    let role = Role::new("");
    let url =
        SHARED.url("postgres").replace("postgres@", "nobody:wrong@") + "?user=none&password=no";
    let builder = Store::at(Kind::Postgres, url).builder().user(&role.name);
    assert_eq!(kind(builder.clone().connect().await), ErrorKind::Auth);
    for builder in [builder.clone().password("first"), builder.password_file(&role.file)] {
        assert!(can_acquire(&builder.connect().await.unwrap()).await);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_new_connection_reads_the_root_certificate_and_key_files() {
    let (role, folder) = (Role::new(""), scratch());
    let files = [("sslrootcert", &CERTS.ca), ("sslcert", &CERTS.cert), ("sslkey", &CERTS.key)];
    let mut url = role.url("password=first&sslmode=verify-full");
    for (option, right) in files {
        fs::copy(right, folder.join(option)).unwrap();
        url += &format!("&{option}={}", folder.join(option).display());
    }
    let client = connect(&url).await.unwrap();
    for (option, right) in files {
        fs::copy(&CERTS.wrong_ca, folder.join(option)).unwrap();
        role.disconnect();
        eventually!(client.holders("x").await.is_err_and(|it| it.message().contains("TLS failed")));
        fs::copy(right, folder.join(option)).unwrap();
        eventually!(client.holders("x").await.is_ok());
    }
}

#[tokio::test]
async fn doctor_warns_that_verify_ca_also_trusts_the_systems_authorities() {
    for (mode, warns) in [("verify-ca", true), ("require", true), ("verify-full", false)] {
        let url = format!("{}?sslmode={mode}&sslrootcert={}", SHARED.url("postgres"), CERTS.ca);
        let shell = Shell::new(Some(&Store::at(Kind::Postgres, url)));
        let report = shell.run("doctor --timeout 50s", "").await.stdout;
        assert!(report.contains("PostgreSQL"), "{report}");
        assert_eq!(report.contains("publicly"), warns, "{report}");
    }
}
