//! Runs the rows of `postgres_libpq.txt` through `psql` and the CLI.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair};
use tokio::process::Command;

use crate::support::{
    block_until,
    certs::CERTS,
    cli::{Finished, Shell, finish},
    postgres::Postgres,
    process::{free_port, scratch, tool},
};

const RULES: &str = "
    local all all trust
    host all postgres samehost trust
    hostnossl all tls_only samehost reject
    hostssl all plain_only samehost reject
    hostssl all by_cert samehost trust clientcert=verify-ca
    hostnossl all by_cert samehost reject
    host all all samehost md5
";

/// Only `scram` has a password that is slow to check.
const ROLES: &str = r"
    create role scram superuser login password 'hunter2';
    set password_encryption = md5;
    create role app superuser login password 'hunter2';
    create role tls_only superuser login password 'hunter2';
    create role plain_only superuser login password 'hunter2';
    create role by_cert superuser login;
    create role plus superuser login password 'a+b';
    create role space superuser login password 'a b';
    create role two superuser login password 'a:b\c'";

const PASSFILE: &str = r"# host:port:database:user:password
127.0.0.1:1:*:*:wrong
127.0.0.1:*:two:two:a\:b\\c
*:$TLS:one:app:hunter2
*:*:*:*:wrong
";

const SERVICES: &str = "[here]
# The first of two lines counts.
  user=plus
user=space
password=a+b
sslmode=disable
connect_timeout=60

[elsewhere]
port=$BARE
dbname=two
[spaced]
password = hunter2
[misspelt]
sslmod=require
";

/// Two servers, and a working folder with the files that the rows name.
struct Setup {
    tls: Postgres,
    bare: Postgres,
    dead_port: u16,
    shell: Shell,
}

impl Setup {
    fn new() -> Self {
        let shell = Shell::new(None);
        let served = shell.folder.join("served");
        fs::copy(&CERTS.cert, &served).unwrap();
        let start = |settings: &str| {
            let server = Postgres::start(&format!("-c log_connections=on {settings}"));
            fs::write(server.folder.join("data/pg_hba.conf"), RULES).unwrap();
            for sql in [ROLES, "create database one", "create database two"] {
                server.sql("postgres", sql);
            }
            reload(&server);
            server
        };
        let tls = format!("-c ssl_cert_file={} -c ssl_ca_file={}", served.display(), CERTS.ca);
        let setup =
            Self { tls: start(&tls), bare: start("-c ssl=off"), dead_port: free_port(), shell };
        setup.write_files();
        setup
    }

    fn write_files(&self) {
        let read = |path: &str| fs::read_to_string(path).unwrap();
        let key = KeyPair::from_pem(&read(&CERTS.key)).unwrap();
        let self_signed = |names: &[&str], is_ca| {
            let names: Vec<String> = names.iter().map(ToString::to_string).collect();
            let mut params = CertificateParams::new(names).unwrap();
            params.distinguished_name.push(DnType::CommonName, "localhost");
            params.is_ca = is_ca;
            params.self_signed(&key).unwrap()
        };
        let authority = IsCa::Ca(BasicConstraints::Unconstrained);
        for (name, text) in [
            ("ca", read(&CERTS.ca)),
            ("wrong-ca", read(&CERTS.wrong_ca)),
            ("cert", read(&CERTS.cert)),
            ("issued", read(&CERTS.cert)),
            ("key", read(&CERTS.key)),
            ("open-key", read(&CERTS.key)),
            ("self-signed", self_signed(&["127.0.0.1"], IsCa::ExplicitNoCa).pem()),
            ("self-signed-authority", self_signed(&["127.0.0.1"], authority).pem()),
            ("common-name-only", self_signed(&[], IsCa::ExplicitNoCa).pem()),
            ("version-1", as_version_1(self_signed(&[], IsCa::NoCa).der())),
            ("password", "hunter2\n".into()),
            ("passfile", self.fill(PASSFILE)),
            ("open-passfile", self.fill(PASSFILE)),
            ("services", self.fill(SERVICES)),
        ] {
            let mode = if name.starts_with("open-") { 0o644 } else { 0o600 };
            write(&self.shell.folder.join(name), text, mode);
        }
        write(&self.shell.folder.join("key.pk8"), key.serialize_der(), 0o600);
    }

    fn fill(&self, text: &str) -> String {
        text.replace("$TLS", &self.tls.server.port.to_string())
            .replace("$BARE", &self.bare.server.port.to_string())
            .replace("$DEAD", &self.dead_port.to_string())
            .replace("$SOCKET", self.tls.folder.to_str().unwrap())
    }

    fn serve(&self, certificate: &str) {
        let folder = &self.shell.folder;
        write(&folder.join("served"), fs::read(folder.join(certificate)).unwrap(), 0o644);
        reload(&self.tls);
    }

    /// Returns the outcome in the table's words, as the servers logged it.
    async fn run(&self, mut command: Command, environment: &str) -> (String, Finished) {
        const USUAL: &str = "PGHOST=127.0.0.1 PGPORT=$TLS PGUSER=app PGPASSWORD=hunter2 \
            PGDATABASE=one SSL_CERT_FILE=wrong-ca";
        let home = scratch();
        command.env_clear().env("HOME", &home).env("PGSYSCONFDIR", home.join("etc"));
        for word in self.fill(&format!("{USUAL} {environment}")).split_whitespace() {
            match word.split_once('=') {
                Some((path, file)) if path.starts_with("~/") => {
                    let bytes = fs::read(self.shell.folder.join(file)).unwrap();
                    write(&home.join(&path[2..]), bytes, 0o600);
                }
                Some((name, value)) => _ = command.env(name, value),
                None => _ = command.env_remove(word.strip_prefix('-').unwrap()),
            }
        }
        let servers = [("plain", &self.tls.server), ("bare", &self.bare.server)];
        let before = servers.map(|(_, server)| server.logged().len());
        let finished = finish(command.spawn().unwrap()).await;
        let mut logins: Vec<String> = Vec::new();
        for ((name, server), start) in servers.into_iter().zip(before) {
            logins.extend(server.logged()[start..].lines().filter_map(|line| login(name, line)));
        }
        logins.dedup();
        (if finished.status == 0 { logins.join(" and ") } else { "refused".into() }, finished)
    }

    /// Says what is wrong with the row, if anything.
    async fn check(&self, row: &str) -> Result<(), String> {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        let [environment, url, theirs, ours] = cells[..] else { panic!("malformed row: {row}") };
        let url = if url.is_empty() { "postgres://".into() } else { self.fill(url) };

        let documented =
            ["libpq 16 ", "pgJDBC ", "theirs "].iter().find_map(|it| theirs.strip_prefix(it));
        if documented.is_none() {
            let mut psql = self.shell.program(tool("psql"));
            psql.args(["-Xw", "-c", "select 1", &url]);
            let (outcome, finished) = self.run(psql, environment).await;
            if outcome != theirs {
                return Err(format!("psql: {outcome}: {}", finished.stderr));
            }
        }

        let (ours, words) = ours.split_once(": ").unwrap_or((ours, ""));
        let expected = ours.trim_start_matches("differs ");
        assert_eq!(
            expected != documented.unwrap_or(theirs),
            expected != ours,
            "marked wrongly: {row}"
        );
        let mut cli = self.shell.command("status --timeout 50s --namespace n", "");
        cli.args(["--url", &url]);
        let (outcome, Finished { stderr, .. }) = self.run(cli, environment).await;
        let says_it = if words.is_empty() { stderr.is_empty() } else { stderr.contains(words) };
        if outcome == expected && says_it && !stderr.contains("hunter2") {
            Ok(())
        } else {
            Err(format!("ticklease: {outcome}: {stderr}"))
        }
    }
}

/// Reads a server's line about a login that it has accepted.
fn login(without_tls: &str, line: &str) -> Option<String> {
    let (_, fields) = line.split_once("connection authorized: ")?;
    let field = |name: &str| fields.split(' ').find_map(|field| field.strip_prefix(name));
    let mut words = vec![if fields.contains("SSL enabled") { "tls" } else { without_tls }];
    for (word, name, usual) in [("as", "user=", "app"), ("in", "database=", "one")] {
        words.extend(field(name).filter(|it| *it != usual).into_iter().flat_map(|it| [word, it]));
    }
    Some(words.join(" "))
}

fn reload(server: &Postgres) {
    let loaded = || server.sql("postgres", "select pg_conf_load_time()");
    let before = loaded();
    server.sql("postgres", "select pg_reload_conf()");
    block_until(|| "a reload".into(), || loaded() != before);
}

fn write(path: &Path, contents: impl AsRef<[u8]>, mode: u32) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// rcgen makes only version 3. This spoils the signature, which no row with it checks.
fn as_version_1(der: &[u8]) -> String {
    let mut der = der.to_vec();
    let version = der.windows(5).position(|it| it == [0xa0, 3, 2, 1, 2]).unwrap() + 4;
    der[version] = 0;
    let lines: Vec<String> = der.chunks(48).map(|line| BASE64_STANDARD.encode(line)).collect();
    format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
}

#[tokio::test]
async fn settings_mean_what_they_mean_to_psql_but_for_the_known_differences() {
    let (setup, mut failures) = (Setup::new(), String::new());
    let lines = include_str!("postgres_libpq.txt").lines();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(certificate) = line.strip_prefix("[certificate ") {
            setup.serve(certificate.trim_end_matches(']'));
        } else if let Err(problem) = setup.check(line).await {
            failures += &format!("{line}\n    {}\n", problem.trim());
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
