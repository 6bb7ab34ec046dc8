use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use sqlx::{Connection, Executor};
use ticklease_core::async_trait;

use crate::support::{
    Store,
    certs::CERTS,
    fixture::{Crashable, Fixture, WriteCounter},
    process::{Server, free_port, output, scratch, tool, unprivileged, words},
    unique,
};

pub static SHARED: LazyLock<Postgres> = LazyLock::new(|| Postgres::start(""));

/// A server with TLS on offer, in a time zone far from UTC. `postgres` needs no password.
pub struct Postgres {
    pub server: Server,
    /// Also where its Unix socket is.
    pub folder: PathBuf,
}

impl Postgres {
    pub fn start(settings: &str) -> Self {
        Self::start_in(scratch(), settings)
    }

    pub fn start_in(folder: PathBuf, settings: &str) -> Self {
        let data = folder.join("data");
        let mut initdb = Command::new(tool("initdb"));
        output(unprivileged(initdb.args(words("-N -U postgres -E UTF8 --locale=C -D")).arg(&data)))
            .unwrap();
        let rules = "local all all trust\nhost all,replication postgres samehost trust\nhost all all samehost scram-sha-256\n";
        fs::write(data.join("pg_hba.conf"), rules).unwrap();
        output(unprivileged(
            Command::new("install").args(["-m600", &CERTS.key]).arg(data.join("server.key")),
        ))
        .unwrap();
        Self::run(folder, settings)
    }

    fn run(folder: PathBuf, settings: &str) -> Self {
        let (port, path, cert) = (free_port(), folder.display(), &CERTS.cert);
        let line = format!(
            "-D {path}/data -k {path} -p {port} -h localhost -c max_connections=300 -c fsync=off \
             -c timezone=Pacific/Kiritimati -c ssl=on -c ssl_cert_file={cert} {settings}"
        );
        let postgres = Self { server: Server::start("postgres", &words(&line), port), folder };
        postgres.await_ready();
        postgres
    }

    pub fn await_ready(&self) {
        self.server.await_that(|| self.try_sql("postgres", "select 1").is_ok());
    }

    pub fn standby(&self) -> Self {
        let folder = scratch();
        let line = format!(
            "-N -R -c fast -h 127.0.0.1 -p {} -U postgres -D {}/data",
            self.server.port,
            folder.display()
        );
        output(unprivileged(Command::new(tool("pg_basebackup")).args(words(&line)))).unwrap();
        Self::run(folder, "")
    }

    pub fn try_sql(&self, database: &str, sql: &str) -> Result<String, String> {
        psql(&self.url(database), sql)
    }

    pub fn sql(&self, database: &str, sql: &str) -> String {
        self.try_sql(database, sql).unwrap()
    }

    pub fn new_database(&self) -> String {
        let name = unique("db");
        self.sql("postgres", &format!("create database {name}"));
        name
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://postgres@127.0.0.1:{}/{database}", self.server.port)
    }

    /// A PgBouncer in front of this server, with default settings but for its mode.
    pub fn pgbouncer(&self, mode: &str) -> Server {
        let (folder, port) = (scratch(), free_port());
        fs::write(folder.join("users"), "\"postgres\" \"\"\n").unwrap();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = trust\nauth_file = {}/users\npool_mode = {mode}\n",
            self.server.port,
            folder.display(),
        );
        fs::write(folder.join("ini"), settings).unwrap();
        Server::start("pgbouncer", &[folder.join("ini").display().to_string()], port)
    }
}

fn psql(url: &str, sql: &str) -> Result<String, String> {
    output(Command::new(tool("psql")).args(["-XqAt", "-vON_ERROR_STOP=1", "-c", sql, url]))
}

/// An application's session that has run `statements`, and keeps their transaction open.
pub async fn session(store: &Store, statements: &str) -> sqlx::PgConnection {
    let mut session = sqlx::PgConnection::connect(&store.url).await.unwrap();
    session.execute(sqlx::AssertSqlSafe(statements.to_owned())).await.unwrap();
    session
}

const ENTRIES: &str = "ticklease.ticklease_entries";

pub struct PostgresFixture;

#[async_trait]
impl Fixture for PostgresFixture {
    fn shared(&self) -> String {
        SHARED.url("postgres")
    }

    fn empty(&self) -> (String, Option<Server>) {
        (SHARED.url(&SHARED.new_database()), None)
    }

    async fn stored_entries(&self, store: &Store) -> usize {
        let count =
            format!("select count(*) from {ENTRIES} where namespace = '{}'", store.namespace);
        psql(&store.url, &count).unwrap().parse().unwrap()
    }

    fn unencrypted(&self, url: &str) -> String {
        format!("{url}?sslmode=disable")
    }

    fn text_of_a_claim(&self) -> &'static str {
        "v1_acquire"
    }

    fn installed_schema(&self, store: &Store) -> Option<String> {
        const FUNCTIONS_AND_COLUMNS: &str = "
            select pg_get_functiondef(p.oid) from pg_proc p join pg_namespace n on n.oid = pronamespace
            where nspname not in ('pg_catalog', 'information_schema')
            union all
            select concat_ws(' ', table_name, column_name, data_type) from information_schema.columns
            where table_schema not in ('pg_catalog', 'information_schema')
            order by 1";
        let schema = psql(&store.url, FUNCTIONS_AND_COLUMNS).unwrap();
        assert!(schema.contains("FUNCTION"), "{schema}");
        Some(schema)
    }

    fn crashable(&self) -> Crashable {
        let mut postgres = Postgres::start("");
        Crashable::new("postgres://postgres@{0}/postgres", vec![postgres.server.port], move || {
            postgres.server.restart();
            postgres.await_ready();
            "restart"
        })
    }

    async fn damage_holder(&self, store: &Store, key: &str) {
        let damage = "set lease = gen_random_uuid(), until = 'infinity'";
        psql(&store.url, &format!("update {ENTRIES} {damage} where key = '{key}'")).unwrap();
    }

    async fn dump(&self, store: &Store, file: &Path) {
        let dump = output(Command::new(tool("pg_dump")).args(["--no-owner", &store.url])).unwrap();
        // Comments and psql's own commands name the tools' versions.
        let is_kept =
            |it: &&str| !it.is_empty() && !it.starts_with("--") && !it.contains("restrict ");
        let text: String = dump.lines().filter(is_kept).map(|line| format!("{line}\n")).collect();
        fs::write(file.with_extension("sql"), text).unwrap();
    }

    async fn restore(&self, store: &Store, file: &Path) {
        let mut psql = Command::new(tool("psql"));
        psql.args(["-Xq", "-vON_ERROR_STOP=1", &store.url, "-f"]).arg(file.with_extension("sql"));
        output(&mut psql).unwrap();
    }

    async fn lock_entries(&self, store: &Store, keys: &[String]) -> Box<dyn Send> {
        let keys = keys.join("', '");
        let lock = format!("begin; select from {ENTRIES} where key in ('{keys}') for update");
        Box::new(session(store, &lock).await)
    }

    fn counting_writes(&self) -> (String, WriteCounter) {
        let own = Postgres::start("");
        let url = own.url("postgres");
        (url, Box::new(move || own.sql("postgres", "select txid_current()").parse().unwrap()))
    }
}
