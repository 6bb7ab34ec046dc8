use std::{fs, path::PathBuf, process::Command, sync::LazyLock};

use super::{
    certs::CERTS,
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
        output(Command::new(tool("psql")).args([
            "-XqAt",
            "-vON_ERROR_STOP=1",
            "-c",
            sql,
            &self.url(database),
        ]))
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
